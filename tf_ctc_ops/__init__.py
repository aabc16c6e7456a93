"""Fast, exact CTC loss and decoders for TensorFlow."""

import tensorflow as _tf

from tf_ctc_ops import _released_modules, compat, keras, plot, sysconfig
from tf_ctc_ops._alignment.forced import Alignment, aligned_words, ctc_forced_align
from tf_ctc_ops._lm.language_model import LanguageModel
from tf_ctc_ops._loss.functions import ctc_loss, ctc_posteriors
from tf_ctc_ops._search.functions import ctc_beam_search_decoder, ctc_greedy_decoder
from tf_ctc_ops._text.decoder import Decoder
from tf_ctc_ops._text.transcripts import Transcripts
from tf_ctc_ops._text.tuning import Tuning
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

__version__ = "0.1.0"

_released_modules.register()

collapse_repeated = _tf.nn.collapse_repeated
ctc_unique_labels = _tf.nn.ctc_unique_labels

__all__ = [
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
    "ctc_posteriors",
    "ctc_unique_labels",
    "keras",
    "plot",
    "sysconfig",
]
