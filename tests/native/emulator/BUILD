load("//tools/bazel_rules:flags.bzl", "ADAPTER_FLAGS", "COMPILE_FLAGS")

package(default_testonly = True)

SANITIZERS = [
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]

[
    cc_library(
        name = name,
        srcs = [
            "emulator.cc",
            "kernels.cc",
        ],
        hdrs = ["cuda_runtime.h"],
        copts = COMPILE_FLAGS + flags + ["-Wno-unknown-pragmas"],
        defines = [
            "CTC_CUDA_EMULATED",
            "CTC_WITH_CUDA",
        ],
        includes = ["."],
        linkopts = flags,
        linkstatic = True,
        tags = ["manual"],
        visibility = ["//tests/native:__pkg__"],
        deps = ["//cc/cuda:sources"],
    )
    for name, flags in [
        ("plain", []),
        (
            "sanitized",
            SANITIZERS + ["-O1"],
        ),
    ]
]

# TensorFlow's GPU kernels on the emulator, in the place of the CPU's.
cc_binary(
    name = "libemulated_gpu_ops.so",
    srcs = [
        "//cc/ops:sources",
        "//cc/tf:gpu_kernel_sources",
    ],
    copts = COMPILE_FLAGS + ADAPTER_FLAGS,
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":plain",
        "//cc/labels",
        "//cc/lattice",
        "@tensorflow//:framework",
    ],
)
