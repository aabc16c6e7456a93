"""Fast, exact CTC loss and decoders for TensorFlow."""

__version__ = "0.3.0"

try:
    import tensorflow as _tf
except ModuleNotFoundError as _error:
    # The modules tf_ctc_ops.jax and tf_ctc_ops.torch work without TensorFlow.
    if _error.name != "tensorflow":
        raise

    def __getattr__(name: str) -> object:
        if name in __all__:
            raise ImportError(f"tf_ctc_ops.{name} needs TensorFlow, which is not installed")
        raise AttributeError(f"module 'tf_ctc_ops' has no attribute {name!r}")
else:
    from tf_ctc_ops import _released_modules, compat, keras, plot, sysconfig
    from tf_ctc_ops._alignment.aligner import AlignedText, Aligner
    from tf_ctc_ops._alignment.forced import Alignment, aligned_words, ctc_forced_align
    from tf_ctc_ops._alignment.subtitles import to_subtitles
    from tf_ctc_ops._lm.language_model import LanguageModel
    from tf_ctc_ops._loss.from_features import ctc_loss_from_features
    from tf_ctc_ops._loss.functions import ctc_loss, ctc_posteriors
    from tf_ctc_ops._search.functions import ctc_beam_search_decoder, ctc_greedy_decoder
    from tf_ctc_ops._text.decoder import Decoder
    from tf_ctc_ops._text.transcripts import Transcripts
    from tf_ctc_ops._text.tuning import Tuning
    from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

    _released_modules.register()

    collapse_repeated = _tf.nn.collapse_repeated
    ctc_unique_labels = _tf.nn.ctc_unique_labels

__all__ = [
    "AlignedText",
    "Aligner",
    "Alignment",
    "Decoder",
    "LanguageModel",
    "Transcripts",
    "Tuning",
    "Vocabulary",
    "aligned_words",
    "collapse_repeated",
    "compat",
    "ctc_beam_search_decoder",
    "ctc_forced_align",
    "ctc_greedy_decoder",
    "ctc_loss",
    "ctc_loss_from_features",
    "ctc_posteriors",
    "ctc_unique_labels",
    "keras",
    "plot",
    "sysconfig",
    "to_subtitles",
]
