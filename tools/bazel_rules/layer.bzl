"""Builds a layer of cc/ from the lists that the pip build reads too."""

load("//cc:sources.bzl", "COMPILE_FLAGS", "SOURCES", "WARNING_FLAGS")

def cc_layer(name, below = [], deps = [], copts = [], **kwargs):
    """Its files may include only the layers `below` it, and what those include."""
    native.cc_library(
        name = name,
        srcs = SOURCES[name],
        hdrs = native.glob(["**/*.h"]),
        textual_hdrs = native.glob(["**/*.inc"], allow_empty = True),
        copts = COMPILE_FLAGS + WARNING_FLAGS + copts,
        linkstatic = True,
        alwayslink = True,
        visibility = ["//:__subpackages__"],
        deps = ["//cc/" + layer for layer in below] + deps,
        **kwargs
    )
