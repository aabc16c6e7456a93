from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops._base import checks, padded_rows, runtime_checks
from tf_ctc_ops.keras import _common


@_common.serializable
class MaskFrames(_common.Layer):
    """Overwrites padded frames with a certain blank.

    Every loss, gradient, transcript and metric is then that of the unpadded row, although
    `compile(loss=...)` is told no lengths. Make it the last layer that touches the logits.

    Args:
        blank_index: negative values count from the end.
        input_kind: `"logits"` and `"log_probs"` get 0 for the blank and -inf for the rest;
            `"probs"` gets 1 and 0.

    Call arguments:
        logits: `[B, T, C]`.
        lengths: `[B]` or `[B, 1]`, the real frames of each row.
    """

    def __init__(self, blank_index: int = 0, *, input_kind: str = "logits", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
        self._blank_index = checks.as_int("blank_index", blank_index)
        self._input_kind = input_kind

    def call(self, logits: tf.Tensor, lengths: Any) -> tf.Tensor:
        logits = checks.as_frames("logits", logits)
        lengths = _common.as_lengths("lengths", lengths)
        good, assertions = runtime_checks.require_lengths("lengths", lengths, logits)
        blank = _common.certain_blank(logits, self._blank_index, self._input_kind)
        with tf.control_dependencies(assertions):
            # Under XLA nothing can raise, and a row with a bad length is NaN instead.
            real = padded_rows.within(logits, lengths) & good[:, None]
        fill = tf.where(good[:, None, None], blank, tf.constant(float("nan"), logits.dtype))
        return checks.with_shape(tf.where(real[..., None], logits, fill), logits.shape)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        return previous_mask

    def compute_output_spec(self, logits: Any, lengths: Any) -> keras.KerasTensor:
        return keras.KerasTensor(logits.shape, logits.dtype)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "blank_index": self._blank_index,
            "input_kind": self._input_kind,
        }
