"""Accepts a batch of logits as a padded tensor, a ragged tensor or a list of rows."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import arrays
from tf_ctc_ops._tensorflow import backends, buffers, checks
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary, check_classes


class Frames(NamedTuple):
    logits: tf.Tensor  # [B, T, C], or [the sum of the lengths, C] with the rows end to end.
    lengths: list[tf.Tensor]  # It is empty if all rows of [B, T, C] are whole.

    @property
    def batch_size(self) -> Any:
        by_row = self.lengths[0] if self.logits.shape.rank == 2 else self.logits
        rows = checks.static_size(by_row, 0)
        return tf.shape(by_row)[0] if rows is None else rows


def refuse_xla(subject: str) -> None:
    if backends.compiling():
        raise ValueError(
            f"{subject} cannot be compiled with XLA, which has no strings; "
            "call it outside the function that has jit_compile=True"
        )


def _without_framework(value: Any) -> Any:
    """Another framework's array becomes NumPy's. Anything else passes unchanged."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__") or tf.is_tensor(value):
        return value
    array = arrays.to_numpy(value)
    return array.view(tf.bfloat16.as_numpy_dtype) if array.dtype == arrays.BFLOAT16_BITS else array


def _as_tensor(name: str, logits: Any) -> tf.Tensor:
    """Eagerly, the op is done before the call returns, so it can read an array in place."""
    return checks.as_frames(name, buffers.borrowed(logits) if tf.executing_eagerly() else logits)


def _end_to_end(name: str, rows: Any) -> Frames:
    if any(len(row.shape) != 2 or row.shape[1] != rows[0].shape[1] for row in rows):
        shapes = sorted({tuple(row.shape) for row in rows}, key=str)[:4]
        raise ValueError(f"a list of {name} must hold [T, C] arrays with one C, but has {shapes}")
    if len(rows) == 1:
        return Frames(_as_tensor(name, rows[0][None]), [])
    if any(not isinstance(row, np.ndarray) and tf.is_tensor(row) for row in rows):
        return Frames(tf.concat(rows, 0), [tf.stack([tf.shape(row)[0] for row in rows])])
    join = buffers.concatenated if tf.executing_eagerly() else np.concatenate
    return Frames(tf.convert_to_tensor(join(rows)), [tf.constant(list(map(len, rows)), tf.int64)])


def as_batch(name: str, logits: Any, lengths: Any, vocabulary: Vocabulary) -> Frames:
    logits, lengths = _without_framework(logits), _without_framework(lengths)
    if isinstance(logits, tf.RaggedTensor):
        if lengths is not None:
            raise ValueError(f"ragged {name} have their own lengths, so lengths must be None")
        checks.check_rank(name, logits, 3)
        values = logits.values
        if isinstance(values, tf.RaggedTensor):
            values = tf.reshape(values.values, [values.nrows(), len(vocabulary)])
        frames = Frames(values, [logits.row_lengths()])
    elif isinstance(logits, (list, tuple)) and logits and lengths is None:
        rows = [np.asarray(x, np.float32) if isinstance(x, (list, tuple)) else x for x in logits]
        frames = _end_to_end(name, list(map(_without_framework, rows)))
    else:
        frames = Frames(_as_tensor(name, logits), checks.optional_lengths("lengths", lengths))
    checks.check_dtype(name, frames.logits, checks.FLOAT_TYPES)
    check_classes(vocabulary, frames.logits.shape[-1] if frames.logits.shape.rank else None)
    return frames


def without_ragged(logits: Any, lengths: Any, vocabulary: Vocabulary) -> Any:
    """An eager ragged tensor becomes a list of arrays. Anything else passes unchanged."""
    if not isinstance(logits, tf.RaggedTensor):
        return logits
    values, (counts,) = as_batch("logits", logits, lengths, vocabulary)
    return np.split(values.numpy(), np.cumsum(counts))[:-1]
