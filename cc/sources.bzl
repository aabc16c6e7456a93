"""The sources and flags of the native code.

Bazel loads this file, and the pip build parses it as Python, so it holds
nothing but literals.
"""

# By layer, relative to the layer's folder.
SOURCES = {
    "core": [
        "decoding.cc",
        "dtype.cc",
        "emissions.cc",
        "labels.cc",
        "loss_problem.cc",
        "segmenter.cc",
    ],
    "cpu": [
        "beam.cc",
        "beam_search.cc",
        "greedy.cc",
        "loss.cc",
        "memory.cc",
        "parallel.cc",
        "prefix_tree.cc",
        "simd/avx2.cc",
        "simd/avx512.cc",
        "simd/baseline.cc",
        "simd/kernels.cc",
    ],
    "xla": [
        "arguments.cc",
        "cpu_handlers.cc",
    ],
    "tf": [
        "decoder_kernels.cc",
        "hooks.cc",
        "loss_kernels.cc",
        "op_definitions.cc",
        "text_kernels.cc",
        "xla_kernels.cc",
    ],
}

COMPILE_FLAGS = [
    "-std=c++17",
    "-O3",
    "-DNDEBUG",
    "-fPIC",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    # Results must have the same bits wherever a function is inlined.
    "-ffp-contract=off",
]

WARNING_FLAGS = ["-Wall", "-Wextra"]

LINK_FLAGS = [
    "-pthread",
    # Finds TensorFlow when a program without Python loads the library.
    "-Wl,-rpath,$ORIGIN/../tensorflow",
]

# Relative to TensorFlow's package folder.
TENSORFLOW_INCLUDES = [
    "include",
    "include/external/farmhash_archive/src",
    "include/external/highwayhash",
    "include/external/ml_dtypes_py",
]

TENSORFLOW_DEFINES = [
    "_GLIBCXX_USE_CXX11_ABI=1",
    "EIGEN_MAX_ALIGN_BYTES=64",
]

TENSORFLOW_LIBRARIES = [
    "libtensorflow_cc.so.2",
    "libtensorflow_framework.so.2",
]
