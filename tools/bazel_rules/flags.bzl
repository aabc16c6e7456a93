"""The compiler's flags. cc/CMakeLists.txt chooses the same ones."""

COMPILE_FLAGS = [
    "-std=c++17",
    "-O3",
    "-DNDEBUG",
    "-fPIC",
    "-fno-semantic-interposition",
    "-fvisibility-inlines-hidden",
    # Results must have the same bits wherever a function is inlined.
    "-ffp-contract=off",
]

# An adapter calls the C++ functions of libtf_ctc.so, and exports nothing that it need not.
ADAPTER_FLAGS = ["-fvisibility=hidden"]
