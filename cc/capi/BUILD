load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "capi",
    below = [
        "aligner",
        "decoder",
        "prefix",
        "spotter",
        "xla",
    ],
)

exports_files(["tf_ctc.h"])
