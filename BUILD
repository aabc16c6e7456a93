load("//cc:sources.bzl", "LINK_FLAGS")

cc_binary(
    name = "libtf_ctc_ops.so",
    linkopts = [flag.replace("$", "$$") for flag in LINK_FLAGS],
    linkshared = True,
    deps = ["//cc/tf"],
)

genrule(
    name = "build_info",
    srcs = ["@tensorflow//:build_info.json"],
    outs = ["build_info.json"],
    cmd = "cp $< $@",
)

# What the Python package needs beside its source.
filegroup(
    name = "native_files",
    srcs = [
        ":build_info",
        ":libtf_ctc_ops.so",
    ],
)

# For binaries that link the ops in, such as TensorFlow Serving; see docs/serving.md.
cc_library(
    name = "serving_ops",
    visibility = ["//visibility:public"],
    deps = ["//cc/tf"],
    alwayslink = True,
)
