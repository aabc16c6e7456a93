load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "tf",
    visibility = ["//:__pkg__"],
    deps = [
        ":tensorflow",
        "//cc/core",
        "//cc/cpu",
        "//cc/cuda",
        "//cc/lm",
        "//cc/ops",
        "//cc/text",
        "//cc/xla",
    ],
    alwayslink = True,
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
