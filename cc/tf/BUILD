load("//tools/bazel_rules:flags.bzl", "ADAPTER_FLAGS")
load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "tf",
    below = [
        "aligner",
        "decoder",
        "xla",
    ],
    copts = ADAPTER_FLAGS,
    deps = [":tensorflow"],
)

# Another workspace points this at its own TensorFlow.
label_flag(
    name = "tensorflow",
    build_setting_default = "@tensorflow//:framework",
)

filegroup(
    name = "gpu_kernel_sources",
    testonly = True,
    srcs = ["gpu_kernels.cc"] + glob(["*.h"]),
    visibility = ["//tests/native/emulator:__pkg__"],
)
