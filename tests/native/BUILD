load("//tools/bazel_rules:flags.bzl", "COMPILE_FLAGS")

cc_library(
    name = "testing",
    testonly = True,
    hdrs = [
        "batch.h",
        "cuda_checks.h",
        "testing.h",
        "text_fixture.h",
        "threads.h",
        "transcript_fixture.h",
    ],
    deps = ["//cc/core"],
)

cc_test(
    name = "cpu_test",
    size = "small",
    srcs = ["cpu_test.cc"],
    copts = COMPILE_FLAGS,
    deps = [
        ":testing",
        "//cc/labels",
        "//cc/lattice",
    ],
)

cc_test(
    name = "text_test",
    size = "small",
    srcs = ["text_test.cc"],
    copts = COMPILE_FLAGS,
    deps = [
        ":testing",
        "//cc/decoder",
    ],
)

cc_test(
    name = "transcript_test",
    size = "small",
    srcs = ["transcript_test.cc"],
    copts = COMPILE_FLAGS,
    deps = [
        ":testing",
        "//cc/aligner",
    ],
)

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
