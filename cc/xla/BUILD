load("//tools/bazel_rules:layer.bzl", "cc_layer")

cc_layer(
    name = "xla",
    below = ["ops"],
    deps = [":ffi_api"],
)

# Another workspace points this at its own copy of XLA's FFI headers.
label_flag(
    name = "ffi_api",
    build_setting_default = "@tensorflow//:xla_ffi",
)
