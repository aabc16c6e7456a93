load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "core",
    linkopts = ["-ldl"],
)

filegroup(
    name = "headers",
    srcs = glob([
        "*.h",
        "*.inc",
    ]),
    visibility = ["//cc/cuda:__pkg__"],
)
