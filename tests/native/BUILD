load("//tools/bazel_rules:flags.bzl", "COMPILE_FLAGS")

cc_library(
    name = "testing",
    testonly = True,
    hdrs = [
        "batch.h",
        "cuda_checks.h",
        "testing.h",
    ],
    deps = ["//cc/core"],
)

# tests/CMakeLists.txt has the tests of the CPU's kernels.
cc_test(
    name = "serving_test",
    size = "small",
    srcs = ["serving_test.cc"],
    copts = COMPILE_FLAGS,
    linkstatic = True,
    deps = ["//:serving_ops"],
)

# test_emulated.py runs the next two when their inputs change.
cc_test(
    name = "cuda_test",
    size = "medium",
    srcs = ["cuda_test.cc"],
    copts = COMPILE_FLAGS + [
        "-fsanitize=address,undefined",
        "-O1",
    ],
    tags = ["manual"],
    deps = [
        ":testing",
        "//tests/native/emulator:sanitized",
    ],
)

cc_test(
    name = "emulator_test",
    size = "medium",
    srcs = ["emulator_test.cc"],
    copts = COMPILE_FLAGS,
    tags = ["manual"],
    deps = [
        ":testing",
        "//tests/native/emulator:plain",
    ],
)
