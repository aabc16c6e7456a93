"""The list of sources that Bazel and CMake both read.

It is JSON, which CMake takes from between the outer braces of this file. Under
"layers", each folder of cc has its files. The paths under "tensorflow" are relative
to TensorFlow's package. Every file takes its defines, since they choose the C++ ABI.
"""

SOURCES = json.decode("""{
  "layers": {
    "core": [
      "decoding.cc",
      "dtype.cc",
      "emissions.cc",
      "labels.cc",
      "loss_problem.cc",
      "system.cc",
      "trie.cc"
    ],
    "unicode": [
      "unicode.cc",
      "words.cc"
    ],
    "transcript": [
      "annotations.cc",
      "structure.cc",
      "written_text.cc"
    ],
    "regex": [
      "character_automaton.cc",
      "character_set.cc",
      "letter_groups.cc",
      "regex_parser.cc",
      "regex_search.cc"
    ],
    "tokenizer": [
      "alphabet.cc",
      "cutting.cc",
      "encoder.cc",
      "respelling.cc",
      "segmenter.cc",
      "subword_encoder.cc",
      "text_steps.cc",
      "token_trie.cc"
    ],
    "ngram": [
      "arpa_reader.cc",
      "arpa_writer.cc",
      "estimator.cc",
      "kenlm_reader.cc",
      "kenlm_trie.cc",
      "mixer.cc",
      "ngram_builder.cc",
      "ngram_lister.cc",
      "ngram_counts.cc",
      "ngram_model.cc",
      "tables.cc"
    ],
    "cpu": [
      "page_cache.cc",
      "parallel.cc",
      "shared_threads.cc"
    ],
    "simd": [
      "avx2.cc",
      "avx512.cc",
      "baseline.cc",
      "kernels.cc"
    ],
    "lattice": [
      "align.cc",
      "loss.cc"
    ],
    "labels": [
      "beam.cc",
      "error_counts.cc",
      "greedy.cc",
      "label_search.cc",
      "prefix_tree.cc"
    ],
    "decoder": [
      "confidence.cc",
      "decoder.cc",
      "decoder_file.cc",
      "gain_bounds.cc",
      "guided_classes.cc",
      "hotword_matching.cc",
      "hotword_set.cc",
      "jobs.cc",
      "lexicon.cc",
      "list_pattern.cc",
      "migrations.cc",
      "model_profile.cc",
      "ngram_scorer.cc",
      "path_log.cc",
      "pattern.cc",
      "pattern_search.cc",
      "piece_scorer.cc",
      "pronouncer.cc",
      "punctuation_model.cc",
      "rebuilding.cc",
      "scorer.cc",
      "stored_state.cc",
      "streams.cc",
      "text_beam.cc",
      "text_beam_guides.cc",
      "text_graph.cc",
      "token_texts.cc",
      "transcripts.cc",
      "word_divider.cc",
      "word_model.cc",
      "word_scorer.cc"
    ],
    "prefix": ["prefix_scorer.cc"],
    "spotter": [
      "hit_list.cc",
      "phrase_graph.cc",
      "sparse_frames.cc",
      "spotter.cc",
      "token_forms.cc"
    ],
    "aligner": [
      "aligner.cc",
      "best_path.cc",
      "corridor.cc",
      "evidence.cc",
      "graph.cc",
      "recording.cc",
      "script.cc",
      "sentence_fit.cc",
      "steps.cc",
      "timing.cc",
      "token_letters.cc"
    ],
    "cuda": [
      "align.cu",
      "beam.cu",
      "greedy.cu",
      "loss.cu",
      "runtime.cu"
    ],
    "ops": [
      "error_counts.cc",
      "lattice.cc",
      "search.cc"
    ],
    "xla": [
      "arguments.cc",
      "handlers.cc"
    ],
    "capi": [
      "aligner.cc",
      "decoder.cc",
      "entry_points.cc",
      "jax.cc",
      "labels.cc",
      "language_models.cc",
      "prefix_scores.cc",
      "spotter.cc",
      "text.cc",
      "torch.cc"
    ],
    "warpctc": [
      "ctc.cc"
    ],
    "tf": [
      "aligner_ops.cc",
      "decoder_kernel.cc",
      "decoder_ops.cc",
      "row_settings.cc",
      "derived_data.cc",
      "gpu_kernels.cc",
      "lattice_ops.cc",
      "search_ops.cc",
      "table_ops.cc",
      "vocabulary_ops.cc",
      "xla_kernels.cc"
    ]
  },
  "tensorflow": {
    "includes": [
      "include",
      "include/external/farmhash_archive/src",
      "include/external/highwayhash",
      "include/external/ml_dtypes_py"
    ],
    "defines": [
      "_GLIBCXX_USE_CXX11_ABI=1",
      "EIGEN_MAX_ALIGN_BYTES=64"
    ],
    "libraries": [
      "libtensorflow_cc.so.2",
      "libtensorflow_framework.so.2"
    ]
  }
}""")
