"""Text decoding and alignment for any framework's arrays, with plain Python results."""

from tf_ctc_ops._base.public_names import publish as _publish
from tf_ctc_ops.numpy._aligner.aligner import Aligner
from tf_ctc_ops.numpy._decoder.decoder import Decoder
from tf_ctc_ops.numpy._decoder.stream import Stream
from tf_ctc_ops.numpy._decoder.tuning import Tuning
from tf_ctc_ops.numpy._labels import Alignment, forced_align, greedy_decode
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._prefix_scorer import PrefixScorer
from tf_ctc_ops.numpy._results import AlignedTranscript, Span, Token, Transcript
from tf_ctc_ops.numpy._subtitles.subtitles import to_subtitles
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

__all__ = [
    "AlignedTranscript",
    "Aligner",
    "Alignment",
    "Decoder",
    "LanguageModel",
    "PrefixScorer",
    "Span",
    "Stream",
    "Token",
    "Transcript",
    "Tuning",
    "Vocabulary",
    "forced_align",
    "greedy_decode",
    "to_subtitles",
]

_publish(globals())
