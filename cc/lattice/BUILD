load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "lattice",
    below = ["simd"],
)

# //cc/simd compiles these once for each instruction set.
cc_library(
    name = "arithmetic",
    textual_hdrs = glob(["*.inc"]),
    visibility = ["//cc/simd:__pkg__"],
)
