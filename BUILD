load("//cc:sources.bzl", "ENGINE_LAYERS", "ENGINE_LINK_FLAGS", "OPS_LINK_FLAGS", "WARPCTC_LINK_FLAGS")

cc_shared_library(
    name = "engine",
    exports_filter = [
        "//cc/cuda",
        "//cc/lattice:arithmetic",
    ],
    shared_lib_name = "libtf_ctc.so",
    user_link_flags = ENGINE_LINK_FLAGS,
    deps = ["//cc/" + layer for layer in ENGINE_LAYERS],
)

[
    cc_binary(
        name = name,
        dynamic_deps = [":engine"],
        linkopts = [flag.replace("$", "$$") for flag in flags],
        linkshared = True,
        deps = [layer],
    )
    for name, layer, flags in [
        ("libtf_ctc_ops.so", "//cc/tf", OPS_LINK_FLAGS),
        ("libwarpctc.so", "//cc/warpctc", WARPCTC_LINK_FLAGS),
    ]
]

genrule(
    name = "headers",
    srcs = [
        "//cc/capi:tf_ctc.h",
        "//cc/warpctc:ctc.h",
    ],
    outs = [
        "include/ctc.h",
        "include/tf_ctc.h",
    ],
    cmd = "cp $(SRCS) $(RULEDIR)/include",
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
        ":engine",
        ":headers",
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
