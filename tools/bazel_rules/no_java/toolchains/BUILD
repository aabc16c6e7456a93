# A stand-in for the Java rules that Bazel 7 loads; see ../offline.bzl.
