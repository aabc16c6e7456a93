load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "lm",
    visibility = [
        "//cc/cpu:__pkg__",
        "//cc/tf:__pkg__",
        "//tests/native:__pkg__",
    ],
    deps = [
        "//cc/core",
        "//cc/text",
    ],
)
