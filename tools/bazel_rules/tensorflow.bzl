"""Exposes the TensorFlow that $PYTHON, or else python3, has installed."""

load("//cc:sources.bzl", "SOURCES")

_BUILD = """
exports_files(["op_libraries.json"], visibility = ["//visibility:public"])

cc_library(
    name = "framework",
    srcs = {libraries},
    hdrs = glob(["include/**"], exclude = ["include/external/**", "include/third_party/gpus/**"]) +
           glob([folder + "/**" for folder in {includes}[1:]], allow_empty = True),
    includes = {includes},
    defines = {defines},
    visibility = ["@//cc/tf:__pkg__", "@//tests/native/emulator:__pkg__"],
)

cc_library(
    name = "xla_ffi",
    hdrs = glob(["include/xla/ffi/api/*.h"]),
    includes = ["include"],
    visibility = ["@//cc/xla:__pkg__"],
)
"""

def _installed_tensorflow(repository):
    python = repository.getenv("PYTHON") or repository.which("python3")
    finder = repository.path(Label("//:tools/packaging/find_tensorflow.py"))
    repository.watch(finder)
    result = repository.execute([python, finder])
    if result.return_code:
        fail("{}: {}".format(python, result.stderr))
    found = json.decode(result.stdout)

    # Another release has another record of files, or none at this path.
    repository.watch(found["record"])
    for name in ["include"] + SOURCES["tensorflow"]["libraries"]:
        repository.symlink(found["root"] + "/" + name, name)
    repository.file("op_libraries.json", json.encode({found["version"]: "libtf_ctc_ops.so"}))
    repository.file("BUILD", _BUILD.format(**SOURCES["tensorflow"]))

installed_tensorflow = repository_rule(_installed_tensorflow)
