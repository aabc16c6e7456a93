# Each folder is a layer. Visibility keeps their dependencies pointing one way.
exports_files([
    "engine.exports",
    "sources.bzl",
])
