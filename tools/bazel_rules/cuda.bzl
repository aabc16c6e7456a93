"""Finds nvcc as the pip build does, and passes the host compiler's ABI on to it."""

def _cuda_toolkit(repository):
    python = repository.getenv("PYTHON") or repository.which("python3")
    for name in ["CUDA_HOME", "NVCC", "PATH", "TF_CTC_OPS_CUDA"]:
        repository.getenv(name)
    finder = repository.path(Label("//:tools/packaging/cuda_build.py"))
    repository.watch(finder)
    result = repository.execute([python, "-B", finder])
    if result.return_code:
        fail(result.stderr)
    nvcc, base_python = json.decode(result.stdout)
    repository.file("BUILD")
    repository.file("config.bzl", "NVCC = {}\nPYTHON = {}\n".format(repr(nvcc), repr(base_python)))

cuda_toolkit = repository_rule(_cuda_toolkit, local = True)

def _abi_flags(context):
    given = context.fragments.cpp.copts + context.fragments.cpp.cxxopts
    flags = [flag for flag in given if flag.startswith("-D_GLIBCXX_USE_CXX11_ABI")]
    return [platform_common.TemplateVariableInfo({"ABI_FLAGS": " ".join(flags)})]

abi_flags = rule(
    _abi_flags,
    doc = """Defines $(ABI_FLAGS) as the build's own choice of libstdc++'s ABI.

The CUDA kernels return a std::string to the host's code, so nvcc must make the
same choice. TensorFlow Serving builds with -D_GLIBCXX_USE_CXX11_ABI=0.
""",
    fragments = ["cpp"],
)
