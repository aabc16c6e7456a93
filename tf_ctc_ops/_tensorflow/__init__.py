"""TensorFlow's side of the package, whose public names `tf_ctc_ops` hands out.

Importing it registers the ops, their gradients and the types of their results. The modules beside
this file are what its three subpackages and `tf_ctc_ops.keras` share.
"""

# This goes first, since it explains a TensorFlow that is missing or has the wrong version.
import tf_ctc_ops._tensorflow.library  # noqa: F401

# isort: split
import tensorflow as tf

from tf_ctc_ops._base.public_names import publish
from tf_ctc_ops._tensorflow.labels.functions import ctc_beam_search_decoder, ctc_greedy_decoder
from tf_ctc_ops._tensorflow.loss.forced_alignment import (
    AlignedWords,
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

collapse_repeated = tf.nn.collapse_repeated
ctc_unique_labels = tf.nn.ctc_unique_labels

__all__ = [
    "AlignedText",
    "AlignedWords",
    "Aligner",
    "Alignment",
    "Decoder",
    "LanguageModel",
    "Transcripts",
    "Tuning",
    "Vocabulary",
    "aligned_words",
    "collapse_repeated",
    "ctc_beam_search_decoder",
    "ctc_forced_align",
    "ctc_greedy_decoder",
    "ctc_loss",
    "ctc_loss_from_features",
    "ctc_posteriors",
    "ctc_unique_labels",
    "to_subtitles",
]

publish(globals(), "tf_ctc_ops")
# TensorFlow has made these two classes, in the modules of their owners.
AlignedText.Spec.__module__ = Transcripts.Spec.__module__ = "tf_ctc_ops"
