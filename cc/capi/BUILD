load("//tools/bazel_rules:layer.bzl", "cc_layer")

exports_files(["ctc.h"])

cc_layer(
    name = "capi",
    visibility = ["//:__pkg__"],
    deps = [
        "//cc/core",
        "//cc/cpu",
        "//cc/cuda",
        "//cc/ops",
    ],
    alwayslink = True,
)
