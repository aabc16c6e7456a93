load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "simd",
    below = ["cpu"],
    deps = ["//cc/lattice:arithmetic"],
)
