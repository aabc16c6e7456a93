load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "ops",
    below = [
        "cuda",
        "labels",
        "lattice",
    ],
)

filegroup(
    name = "sources",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//tests/native/emulator:__pkg__"],
)
