load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "cpu",
    linkopts = ["-pthread"],
    visibility = [
        "//cc/tf:__pkg__",
        "//cc/xla:__pkg__",
        "//tests/cc:__pkg__",
    ],
    deps = ["//cc/core"],
)
