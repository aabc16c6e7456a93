"""Finds nvcc, as tools/packaging/cuda_build.py does for pip."""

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
