load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "core",
    visibility = [
        "//cc:__subpackages__",
        "//tests/cc:__pkg__",
    ],
)
