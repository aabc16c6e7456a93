load("//tools/bazel_rules:flags.bzl", "ADAPTER_FLAGS")
load("//tools/bazel_rules:layer.bzl", "cc_layer")

exports_files(["ctc.h"])

cc_layer(
    name = "warpctc",
    below = ["ops"],
    copts = ADAPTER_FLAGS,
)
