load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "tf",
    visibility = ["//:__pkg__"],
    deps = [
        ":tensorflow",
        "//cc/core",
        "//cc/cpu",
        "//cc/xla",
    ],
    alwayslink = True,
)

# Another workspace points this at its own TensorFlow.
label_flag(
    name = "tensorflow",
    build_setting_default = "@tensorflow//:framework",
)
