load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "labels",
    below = ["decoder"],
)

cc_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    visibility = ["//cc/decoder:__pkg__"],
)
