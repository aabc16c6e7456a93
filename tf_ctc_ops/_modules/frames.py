"""Accepts a batch of logits as a padded tensor, a ragged tensor or a list of rows."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import arrays as foreign_arrays
from tf_ctc_ops._tf import checks
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary, check_classes


class Frames(NamedTuple):
    logits: tf.Tensor  # [B, T, C], or [the sum of the lengths, C] with the rows end to end.
    lengths: Any  # None if all rows of [B, T, C] are whole.

    @property
    def is_padded(self) -> bool:
        return bool(self.logits.shape.rank != 2)

    @property
    def batch_size(self) -> Any:
        by_row = self.logits if self.is_padded else self.lengths
        rows = checks.static_size(by_row, 0)
        return tf.shape(by_row)[0] if rows is None else rows

    def op_arguments(self, vocabulary: Vocabulary, input_kind: str) -> dict[str, Any]:
        """The `logits`, `lengths` and `normalize` of an op that reads these frames."""
        logits = self.logits
        check_classes(vocabulary, logits.shape[-1] if logits.shape.rank else None)
        if input_kind == "probs":
            logits = tf.math.log(tf.cast(logits, checks.accumulator_type(logits.dtype)))
        return {
            "logits": logits,
            "lengths": checks.optional_lengths("lengths", self.lengths),
            "normalize": "softmax" if input_kind == "logits" else "none",
        }


def _end_to_end(name: str, rows: Any) -> Frames:
    if any(len(row.shape) != 2 or row.shape[1] != rows[0].shape[1] for row in rows):
        shapes = sorted({tuple(row.shape) for row in rows}, key=str)[:4]
        raise ValueError(f"a list of {name} must hold [T, C] arrays with one C, but has {shapes}")
    if any(map(tf.is_tensor, rows)):
        return Frames(tf.concat(rows, 0), tf.stack([tf.shape(row)[0] for row in rows]))
    lengths = tf.constant([len(row) for row in rows], tf.int64)
    return Frames(tf.convert_to_tensor(np.concatenate(rows)), lengths)


def as_batch(name: str, logits: Any, lengths: Any, classes: int) -> Frames:
    logits, lengths = foreign_arrays.to_numpy(logits), foreign_arrays.to_numpy(lengths)
    if isinstance(logits, tf.RaggedTensor):
        if lengths is not None:
            raise ValueError(f"ragged {name} have their own lengths, so lengths must be None")
        checks.check_rank(name, logits, 3)
        values = logits.values
        if isinstance(values, tf.RaggedTensor):
            values = tf.reshape(values.values, [values.nrows(), classes])
        frames = Frames(values, logits.row_lengths())
    elif isinstance(logits, (list, tuple)) and logits and lengths is None:
        rows = [x if hasattr(x, "shape") else np.asarray(x, np.float32) for x in logits]
        frames = _end_to_end(name, list(map(foreign_arrays.to_numpy, rows)))
    else:
        return Frames(checks.as_frames(name, logits), lengths)
    checks.check_dtype(name, frames.logits, checks.FLOAT_TYPES)
    return frames
