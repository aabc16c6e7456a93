"""Keras 3 losses, layers and metrics: batch-major, with the blank at 0 by default."""

# This goes first, since it explains a missing TensorFlow, without which there may be no Keras.
import tf_ctc_ops._tensorflow  # noqa: F401
from tf_ctc_ops._base.public_names import publish as _publish
from tf_ctc_ops.keras._decoder import CTCDecoder
from tf_ctc_ops.keras._head import CTCHead
from tf_ctc_ops.keras._losses import CTCLoss, CTCLossLayer
from tf_ctc_ops.keras._mask_frames import MaskFrames
from tf_ctc_ops.keras._metrics import CharacterErrorRate, WordErrorRate

__all__ = [
    "CTCDecoder",
    "CTCHead",
    "CTCLoss",
    "CTCLossLayer",
    "CharacterErrorRate",
    "MaskFrames",
    "WordErrorRate",
]

_publish(globals())
