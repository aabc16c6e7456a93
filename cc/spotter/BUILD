load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "spotter",
    below = [
        "simd",
        "tokenizer",
    ],
)
