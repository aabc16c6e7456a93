"""The sources and flags of the native code.

Bazel loads this file, the pip build parses it as Python, and the Makefile reads
its lists with sed. So it holds nothing but literals, with an item on each line.
"""

# By layer, relative to the layer's folder.
SOURCES = {
    "core": [
        "decoding.cc",
        "dtype.cc",
        "emissions.cc",
        "labels.cc",
        "loss_problem.cc",
        "system.cc",
        "trie.cc",
    ],
    "unicode": [
        "unicode.cc",
        "words.cc",
    ],
    "transcript": [
        "annotations.cc",
        "written_text.cc",
    ],
    "regex": [
        "character_automaton.cc",
        "character_set.cc",
        "letter_groups.cc",
        "regex_parser.cc",
        "regex_search.cc",
    ],
    "tokenizer": [
        "alphabet.cc",
        "cutting.cc",
        "encoder.cc",
        "segmenter.cc",
        "subword_encoder.cc",
        "text_steps.cc",
        "token_trie.cc",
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
        "confidence.cc",
        "decoder.cc",
        "decoder_file.cc",
        "guided_classes.cc",
        "hotword_set.cc",
        "jobs.cc",
        "lexicon.cc",
        "migrations.cc",
        "model_profile.cc",
        "path_log.cc",
        "pattern.cc",
        "pattern_search.cc",
        "punctuation_model.cc",
        "scorer.cc",
        "scorer_units.cc",
        "scorer_words.cc",
        "stored_state.cc",
        "streams.cc",
        "text_beam.cc",
        "text_beam_guides.cc",
        "text_graph.cc",
        "token_texts.cc",
        "transcripts.cc",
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
        "aligner.cc",
        "decoder.cc",
        "entry_points.cc",
        "jax.cc",
        "language_models.cc",
        "text.cc",
        "torch.cc",
    ],
    "warpctc": [
        "ctc.cc",
    ],
    "tf": [
        "aligner_ops.cc",
        "decoder_kernel.cc",
        "decoder_ops.cc",
        "derived_data.cc",
        "gpu_kernels.cc",
        "lattice_ops.cc",
        "search_ops.cc",
        "table_ops.cc",
        "vocabulary_ops.cc",
        "xla_kernels.cc",
    ],
}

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

WARNING_FLAGS = ["-Wall", "-Wextra"]

# libtf_ctc.so has all the kernels. The other two libraries are adapters, which
# call its C++ functions and export nothing that they need not.
ENGINE_LAYERS = ["core", "unicode", "transcript", "regex", "tokenizer", "ngram", "cpu", "simd", "lattice", "labels", "decoder", "aligner", "ops", "xla", "capi"]

ENGINE_LINK_FLAGS = [
    "-Wl,-soname,libtf_ctc.so",
    "-Wl,-Bsymbolic",
    # It must never be unloaded, since its idle threads are inside its code.
    "-Wl,-z,nodelete",
]

ADAPTER_FLAGS = ["-fvisibility=hidden"]

# The second path finds TensorFlow when a program without Python loads the ops.
OPS_LINK_FLAGS = ["-Wl,-rpath,$ORIGIN:$ORIGIN/../tensorflow"]

WARPCTC_LINK_FLAGS = [
    "-Wl,-soname,libwarpctc.so",
    "-Wl,-rpath,$ORIGIN",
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
    "-Xcompiler=-fPIC,-fno-gnu-unique",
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
