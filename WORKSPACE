workspace(name = "tf_ctc_ops")

load("//tools/bazel_rules:cuda.bzl", "cuda_toolkit")
load("//tools/bazel_rules:offline.bzl", "offline_repositories")
load("//tools/bazel_rules:tensorflow.bzl", "installed_tensorflow")

offline_repositories()

installed_tensorflow(name = "tensorflow")

cuda_toolkit(name = "tf_ctc_ops_cuda")
