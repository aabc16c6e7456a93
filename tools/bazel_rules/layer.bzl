"""Builds a layer of cc/ from the list that CMake reads too."""

load("//cc:sources.bzl", "SOURCES")
load(":flags.bzl", "COMPILE_FLAGS")

def cc_layer(name, below = [], deps = [], copts = [], **kwargs):
    """Its files may include only the layers `below` it, and what those include."""
    native.cc_library(
        name = name,
        srcs = SOURCES["layers"][name],
        hdrs = native.glob(["**/*.h"]),
        textual_hdrs = native.glob(["**/*.inc"], allow_empty = True),
        copts = COMPILE_FLAGS + ["-Wall", "-Wextra"] + copts,
        linkstatic = True,
        alwayslink = True,
        visibility = ["//:__subpackages__"],
        deps = ["//cc/" + layer for layer in below] + deps,
        **kwargs
    )
