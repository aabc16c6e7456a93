load("@tf_ctc_ops_cuda//:config.bzl", "NVCC", "PYTHON")
load("//tools/bazel_rules:cuda.bzl", "abi_flags")

SOURCES = glob([
    "*.cu",
    "*.cuh",
    "*.h",
])

abi_flags(name = "abi_flags")

# One object, with a private copy of CUDA's runtime, and nvcc's resource report.
genrule(
    name = "compile",
    srcs = SOURCES + [
        "//:packaging_scripts",
        "//cc:sources.bzl",
        "//cc/core:headers",
    ],
    outs = [
        "kernels.o",
        "resources.txt",
    ],
    cmd = "script=$$(echo $(locations //:packaging_scripts) | grep -o '[^ ]*cuda_build.py'); " +
          "'{}' -B $$script '{}' $(OUTS) $(ABI_FLAGS)".format(PYTHON, NVCC),
    tags = ["manual"],
    toolchains = [":abi_flags"],
)

# Empty without nvcc.
cc_library(
    name = "cuda",
    srcs = ["kernels.o"] if NVCC else [],
    hdrs = glob(["*.h"]),
    defines = ["CTC_WITH_CUDA"] if NVCC else [],
    linkopts = [
        "-ldl",
        "-lrt",
    ],
    linkstatic = True,
    visibility = ["//cc/ops:__pkg__"],
    deps = ["//cc/core"],
)

cc_library(
    name = "sources",
    testonly = True,
    textual_hdrs = SOURCES,
    visibility = ["//tests/native/emulator:__pkg__"],
    deps = ["//cc/core"],
)
