load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "text",
    visibility = ["//cc:__subpackages__"],
    deps = ["//cc/core"],
)
