"""Tells probabilities from logits, for `input_kind="auto"`.

The loss's kernels apply the same rule themselves; see InputKind in cc/core/loss_problem.h.
"""

import math
from typing import Any

from keras import ops

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops.keras import _rows

_SAMPLED_FRAMES = 9
_SUM_TOLERANCE = 1 / 32


def checked(input_kind: str) -> str:
    checks.check_choice("input_kind", input_kind, (*checks.INPUT_KINDS, "auto"))
    return input_kind


def widened(frames: Any) -> Any:
    """Half types have too few digits for a sum or a score."""
    return frames if "float64" in str(frames.dtype) else ops.cast(frames, "float32")


def holds_probabilities(frames: Any, real: Any, input_kind: str) -> Any:
    """A `[B, 1, 1]` answer for each row or, if the kind is named, a bool. `real` masks padding."""
    if input_kind != "auto":
        return input_kind == "probs"
    batch, length, classes = ops.shape(frames)
    if 0 in tuple(frames.shape[:2]):
        return ops.zeros((batch, 1, 1), "bool")
    count = (min if isinstance(length, int) else ops.minimum)(length, _SAMPLED_FRAMES)
    first = ops.cast(ops.argmax(ops.pad(ops.cast(real, "int32"), [[0, 0], [0, 1]]), 1), "int32")
    span = ops.maximum(_rows.end_of(real) - 1 - first, 0)
    steps = ops.arange(count, dtype="int32")[None] * span[:, None]
    columns = first[:, None] + steps // ops.cast(ops.maximum(count - 1, 1), "int32")
    flat = ops.reshape(ops.stop_gradient(frames), (batch * length, classes))
    samples = widened(ops.take(flat, _rows.flat_indices(real, columns), 0))
    sums_to_one = ops.abs(ops.sum(samples, -1) - 1) <= _SUM_TOLERANCE
    is_real = _rows.pick(ops.cast(real, "int32"), columns) > 0
    fits = (sums_to_one & ops.all(samples >= 0, -1)) | ~is_real
    return (ops.all(fits, 1) & ops.any(is_real, 1))[:, None, None]


def as_logits(frames: Any, real: Any, is_probs: Any) -> Any:
    """Replaces the rows of probabilities by logits, in the same dtype.

    Each frame's best class gets 0, where even a half type keeps it apart from the next best.
    """
    chosen = is_probs & ops.expand_dims(real, -1)
    is_zero = chosen & ops.equal(frames, 0)
    values = ops.where(chosen, widened(frames), 1.0)
    peaks = ops.stop_gradient(ops.max(values, -1, keepdims=True, initial=0))
    logs = ops.where(is_zero, -math.inf, ops.log(ops.where(is_zero, 1.0, values / peaks)))
    return ops.where(chosen, ops.cast(logs, frames.dtype), frames)
