load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "aligner",
    below = [
        "simd",
        "tokenizer",
        "transcript",
    ],
)
