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
        "trie.cc",
    ],
    "unicode": [
        "unicode.cc",
        "words.cc",
        "written_text.cc",
    ],
    "tokenizer": [
        "segmenter.cc",
        "subword_encoder.cc",
    ],
    "ngram": [
        "arpa_reader.cc",
        "arpa_writer.cc",
        "estimator.cc",
        "kenlm_reader.cc",
        "kenlm_trie.cc",
        "ngram_builder.cc",
        "ngram_counts.cc",
        "ngram_model.cc",
        "tables.cc",
    ],
    "cpu": [
        "memory.cc",
        "page_cache.cc",
        "parallel.cc",
        "shared_threads.cc",
    ],
    "simd": [
        "avx2.cc",
        "avx512.cc",
        "baseline.cc",
        "kernels.cc",
    ],
    "lattice": [
        "align.cc",
        "loss.cc",
    ],
    "labels": [
        "beam.cc",
        "greedy.cc",
        "label_search.cc",
        "prefix_tree.cc",
    ],
    "decoder": [
        "batch.cc",
        "guided_classes.cc",
        "hotword_set.cc",
        "lexicon.cc",
        "path_log.cc",
        "scorer.cc",
        "scorer_words.cc",
        "stored_state.cc",
        "streams.cc",
        "text_beam.cc",
        "text_graph.cc",
        "token_texts.cc",
        "transcripts.cc",
        "v1/hotwords.cc",
        "v1/stream_state.cc",
        "v1/text_scorer.cc",
        "v1/text_search.cc",
        "v1/text_trail.cc",
        "word_model.cc",
    ],
    "aligner": [
        "aligner.cc",
        "best_path.cc",
        "corridor.cc",
        "graph.cc",
        "recording.cc",
        "script.cc",
        "timing.cc",
        "token_letters.cc",
    ],
    "cuda": [
        "align.cu",
        "beam.cu",
        "greedy.cu",
        "loss.cu",
        "runtime.cu",
    ],
    "ops": [
        "lattice.cc",
        "search.cc",
    ],
    "xla": [
        "arguments.cc",
        "handlers.cc",
    ],
    "capi": [
        "jax.cc",
        "torch.cc",
    ],
    "warpctc": [
        "ctc.cc",
    ],
    "tf": [
        "aligner_ops.cc",
        "build_hooks.cc",
        "decoder_ops.cc",
        "gpu_kernels.cc",
        "lattice_ops.cc",
        "model_hooks.cc",
        "search_ops.cc",
        "table_ops.cc",
        "text_search_v1_ops.cc",
        "vocabulary_ops.cc",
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

# Neither library may be unloaded, since its idle threads are inside its code.
BINDINGS_LINK_FLAGS = ["-Wl,-z,nodelete"]

C_LIBRARY_LINK_FLAGS = [
    "-Wl,-soname,libwarpctc.so",
    "-Wl,-z,nodelete",
]

# The compute capabilities to build for, by nvcc's major version. Code also runs
# on later minor versions, as sm_80's does on sm_89. GPUs newer than the last
# compile its PTX. TensorFlow starts at sm_60, and nvcc 13 at sm_75.
CUDA_ARCHITECTURES = {
    "12": [60, 70, 80, 90],
    "13": [75, 80, 90],
}

NVCC_FLAGS = [
    "-std=c++17",
    "-O3",
    "-DNDEBUG",
    "--fmad=false",
    # objcopy cannot hide "unique" symbols, which would then clash with ours.
    "-Xcompiler=-fPIC,-fvisibility=hidden,-fno-gnu-unique",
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
