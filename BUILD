load("//cc:sources.bzl", "BINDINGS_LINK_FLAGS", "C_LIBRARY_LINK_FLAGS", "LINK_FLAGS")

cc_binary(
    name = "libtf_ctc_ops.so",
    linkopts = [flag.replace("$", "$$") for flag in LINK_FLAGS],
    linkshared = True,
    deps = ["//cc/tf"],
)

cc_binary(
    name = "libwarpctc.so",
    linkopts = C_LIBRARY_LINK_FLAGS,
    linkshared = True,
    deps = ["//cc/warpctc"],
)

cc_binary(
    name = "libtf_ctc_bindings.so",
    linkopts = BINDINGS_LINK_FLAGS,
    linkshared = True,
    deps = ["//cc/capi"],
)

genrule(
    name = "header",
    srcs = ["//cc/warpctc:ctc.h"],
    outs = ["include/ctc.h"],
    cmd = "cp $< $@",
)

filegroup(
    name = "packaging_scripts",
    srcs = [
        "tools/packaging/commands.py",
        "tools/packaging/cuda_build.py",
    ],
    visibility = ["//cc/cuda:__pkg__"],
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
        ":header",
        ":libtf_ctc_bindings.so",
        ":libtf_ctc_ops.so",
        ":libwarpctc.so",
    ],
)

# For binaries that link the ops in, such as TensorFlow Serving; see docs/serving.md.
cc_library(
    name = "serving_ops",
    visibility = ["//visibility:public"],
    deps = ["//cc/tf"],
    alwayslink = True,
)
