load("//cc:sources.bzl", "SOURCES")

cc_shared_library(
    name = "engine",
    additional_linker_inputs = ["//cc:engine.exports"],
    exports_filter = [
        "//cc/cuda",
        "//cc/lattice:arithmetic",
    ],
    shared_lib_name = "libtf_ctc.so",
    # cc/CMakeLists.txt explains these.
    user_link_flags = [
        "-Wl,-soname,libtf_ctc.so",
        "-Wl,-Bsymbolic",
        "-Wl,-z,nodelete",
        "-Wl,--version-script=$(location //cc:engine.exports)",
    ],
    deps = [
        "//cc/" + layer
        for layer in SOURCES["layers"]
        if layer not in ("cuda", "tf", "warpctc")
    ],
)

cc_binary(
    name = "libtf_ctc_ops.so",
    dynamic_deps = [":engine"],
    linkopts = ["-Wl,-rpath,$$ORIGIN:$$ORIGIN/../tensorflow"],
    linkshared = True,
    deps = ["//cc/tf"],
)

cc_binary(
    name = "libwarpctc.so",
    dynamic_deps = [":engine"],
    linkopts = [
        "-Wl,-soname,libwarpctc.so",
        "-Wl,-rpath,$$ORIGIN",
    ],
    linkshared = True,
    deps = ["//cc/warpctc"],
)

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
    name = "op_libraries",
    srcs = ["@tensorflow//:op_libraries.json"],
    outs = ["op_libraries.json"],
    cmd = "cp $< $@",
)

# What the Python package needs beside its source.
filegroup(
    name = "native_files",
    srcs = [
        ":engine",
        ":headers",
        ":libtf_ctc_ops.so",
        ":libwarpctc.so",
        ":op_libraries",
    ],
)

# For binaries that link the ops in, such as TensorFlow Serving; see docs/serving.md.
cc_library(
    name = "serving_ops",
    visibility = ["//visibility:public"],
    deps = ["//cc/tf"],
    alwayslink = True,
)
