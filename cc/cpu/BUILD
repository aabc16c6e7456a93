load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "cpu",
    linkopts = [
        "-pthread",
        "-ldl",
    ],
    visibility = [
        "//cc/bindings:__pkg__",
        "//cc/capi:__pkg__",
        "//cc/ops:__pkg__",
        "//cc/tf:__pkg__",
        "//cc/xla:__pkg__",
        "//tests/native:__pkg__",
        "//tests/native/emulator:__pkg__",
    ],
    deps = [
        "//cc/core",
        "//cc/lm",
        "//cc/text",
    ],
)
