"""Fast, exact CTC loss and decoders for TensorFlow. `tf_ctc_ops.numpy` works without it."""

__version__ = "0.4.0"

import importlib.util as _importing

from tf_ctc_ops import _migrations, numpy, plot, sysconfig
from tf_ctc_ops._base import native as _native

if not (_native.build_info()["tensorflow_version"] and _importing.find_spec("tensorflow")):

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tf_ctc_ops' has no attribute {name!r}")
        _native.library()  # A checkout that has not been built gets its own message.
        other = f" Use tf_ctc_ops.numpy.{name} instead." if name in numpy.__all__ else ""
        raise ImportError(f"tf_ctc_ops.{name} needs TensorFlow, which this install lacks.{other}")
else:
    import tensorflow as _tensorflow

    from tf_ctc_ops import compat, keras
    from tf_ctc_ops._tensorflow.labels.functions import ctc_beam_search_decoder, ctc_greedy_decoder
    from tf_ctc_ops._tensorflow.loss.forced_alignment import (
        Alignment,
        aligned_words,
        ctc_forced_align,
    )
    from tf_ctc_ops._tensorflow.loss.from_features import ctc_loss_from_features
    from tf_ctc_ops._tensorflow.loss.functions import ctc_loss, ctc_posteriors
    from tf_ctc_ops._tensorflow.modules.aligner import AlignedText, Aligner
    from tf_ctc_ops._tensorflow.modules.decoder import Decoder
    from tf_ctc_ops._tensorflow.modules.language_model import LanguageModel
    from tf_ctc_ops._tensorflow.modules.transcripts import Transcripts
    from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
    from tf_ctc_ops.numpy import Tuning, to_subtitles

    _migrations.register_released_modules()

    collapse_repeated = _tensorflow.nn.collapse_repeated
    ctc_unique_labels = _tensorflow.nn.ctc_unique_labels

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
