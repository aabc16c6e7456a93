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
    from tf_ctc_ops import _migrations as _released_modules
    from tf_ctc_ops import compat, keras, plot, sysconfig
    from tf_ctc_ops._labels.functions import ctc_beam_search_decoder, ctc_greedy_decoder
    from tf_ctc_ops._loss.forced_alignment import Alignment, aligned_words, ctc_forced_align
    from tf_ctc_ops._loss.from_features import ctc_loss_from_features
    from tf_ctc_ops._loss.functions import ctc_loss, ctc_posteriors
    from tf_ctc_ops._modules.aligner import AlignedText, Aligner
    from tf_ctc_ops._modules.decoder import Decoder
    from tf_ctc_ops._modules.transcripts import Transcripts
    from tf_ctc_ops.numpy._decoder.tuning import Tuning
    from tf_ctc_ops.numpy._model.language_model import LanguageModel
    from tf_ctc_ops.numpy._subtitles.subtitles import to_subtitles
    from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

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
