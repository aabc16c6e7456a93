load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "tf",
    visibility = ["//:__pkg__"],
    deps = [
        "//cc/core",
        "//cc/cpu",
        "@tensorflow//:framework",
    ],
    alwayslink = True,
)
