import math
from typing import Any

import keras
from keras import ops

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _input_kinds, _masked_blanks
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes


def overwrite_padding(logits: Any, real: Any, good: Any, blank_index: int, input_kind: str) -> Any:
    """`good` says which rows have a valid length, or is None if all do."""
    is_probs = _input_kinds.holds_probabilities(logits, real, input_kind)
    fill = _common.certain_blank(logits, blank_index, is_probs)
    if good is not None:
        # In compiled code nothing can raise, and a row with a bad length is NaN instead.
        fill = fill + ops.cast(ops.where(good, 0.0, math.nan), logits.dtype)[:, None, None]
    result = _common.select(ops.expand_dims(real, -1), logits, fill)
    result = checks.with_shape(result, logits.shape) if _backend.IS_TENSORFLOW else result
    _masked_blanks.remember(result, blank_index)
    return result


@_common.serializable
class MaskFrames(_common.Layer):
    """Overwrites padded frames with a certain blank.

    Every loss, gradient, transcript and metric is then that of the unpadded row, although
    `compile(loss=...)` is told no lengths. Make it the last layer that touches the logits.

    Args:
        blank_index: the vocabulary's, or else 0. Negative values count from the end.
        vocabulary: gives the blank.
        input_kind: `"logits"` and `"log_probs"` get 0 for the blank and -inf for the rest;
            `"probs"` gets 1 and 0. `"auto"` chooses for each row, as `CTCLoss` does.

    Call arguments:
        logits: `[B, T, C]`.
        lengths: `[B]` or `[B, 1]`, the real frames of each row. Without them, the logits need a
            Keras mask.
    """

    def __init__(
        self,
        blank_index: int | None = None,
        *,
        vocabulary: Vocabulary | None = None,
        input_kind: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._vocabulary = _common.as_vocabulary(vocabulary)
        self._blank_index = _common.blank_of(self._vocabulary, blank_index)
        self._input_kind = _input_kinds.checked(input_kind)

    def call(self, logits: Any, lengths: Any = None) -> Any:
        real, good, logits = _common.mask_of(logits), None, _common.as_frames("logits", logits)
        check_classes(self._vocabulary, _common.static_size(logits, 2))
        if lengths is not None:
            real, good = _common.real_frames(logits, _common.as_lengths("lengths", lengths))
        elif real is None:
            raise ValueError("MaskFrames needs lengths, since the logits have no Keras mask")
        return overwrite_padding(logits, real, good, self._blank_index, self._input_kind)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        return previous_mask

    def compute_output_spec(self, logits: Any, lengths: Any = None) -> keras.KerasTensor:
        return keras.KerasTensor(logits.shape, logits.dtype)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "blank_index": self._blank_index,
            "input_kind": self._input_kind,
        }
