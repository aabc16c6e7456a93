load("//cc:sources.bzl", "COMPILE_FLAGS")

cc_library(
    name = "testing",
    testonly = True,
    hdrs = [
        "batch.h",
        "testing.h",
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
        "//cc/cpu",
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
