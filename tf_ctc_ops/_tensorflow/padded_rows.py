"""Works on a matrix whose rows are padded to one width, in stock ops that XLA can compile."""

import math
from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, runtime_checks


def positions(rows: tf.Tensor) -> tf.Tensor:
    """The column numbers, as a `[1, width]` tensor."""
    return tf.range(tf.shape(rows)[1])[None]


def within(rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """A mask that is true for the first `lengths` columns of each row."""
    return positions(rows) < tf.cast(lengths, tf.int32)[:, None]


def select(
    condition: tf.Tensor | bool, chosen: tf.Tensor, otherwise: tf.Tensor | float
) -> tf.Tensor:
    """Is `tf.where`, for values that may be infinite or NaN, in a form that survives tf2onnx.

    That converter turns a selection into products with 0 and 1, in which such a value makes NaN.
    It keeps the selection only if the condition is a test for NaN, so a graph gets one of those.
    """
    if not (tf.executing_eagerly() or backends.compiling()):
        condition = tf.math.is_nan(tf.where(condition, math.nan, 0.0))
    return tf.where(condition, chosen, otherwise)


def count(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)


def end_of(mask: tf.Tensor) -> tf.Tensor:
    """The column after each row's last true entry, or 0 if it has none."""
    return tf.maximum(tf.reduce_max(tf.where(mask, positions(mask) + 1, 0), axis=1), 0)


def unpadded_length(labels: tf.Tensor, blank: tf.Tensor) -> tf.Tensor:
    """Each row's length without its trailing blanks and negative values."""
    return end_of((labels >= 0) & tf.not_equal(labels, tf.cast(blank, labels.dtype)))


def shift(rows: tf.Tensor, columns: int, fill: Any) -> tf.Tensor:
    """Moves each row to the right by `columns`, and fills the gap."""
    return tf.pad(rows, [[0, 0], [columns, 0]], constant_values=fill)[:, :-columns]


def compact(rows: tf.Tensor, keep: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The kept entries moved to the left and padded with -1, and their counts."""
    batch, width = tf.shape(rows)[0], tf.shape(rows)[1]
    places = tf.cumsum(tf.cast(keep, tf.int32), axis=1) - 1 + width * tf.range(batch)[:, None]
    # One more place takes all that is dropped. ONNX has such a scatter, and no sum over segments.
    places = tf.reshape(tf.where(keep, places, batch * width), [-1, 1])
    moved = tf.scatter_nd(places, tf.reshape(rows + 1, [-1]), [batch * width + 1])[:-1] - 1
    return checks.with_shape(tf.reshape(moved, [batch, width]), rows.shape), count(keep)


def densify(
    labels: Any, rows: tf.Tensor, limit: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Pads ragged or sparse labels with -1, and gives their lengths. They must have `rows` rows.

    XLA cannot size a tensor by the longest row. There the width is the number of all values, or
    `limit` if that is less, and longer rows are cut.
    """
    if isinstance(labels, tf.SparseTensor):
        row_ids, columns = tf.unstack(labels.indices, 2, axis=1)
        height, width = tf.unstack(labels.dense_shape, 2)
        order = row_ids * width + columns
        inside = (row_ids >= 0) & (row_ids < height) & (columns >= 0) & (columns < width)
        entries = tf.range(tf.size(order))
        assertions = [
            *runtime_checks.require_batch_size("labels", tf.cast(height, tf.int32), rows),
            *runtime_checks.require(inside, "labels.indices", entries, "is out of bounds"),
            *runtime_checks.require(
                order > shift(order[None], 1, -1)[0], "labels.indices", entries, "is out of order"
            ),
        ]
        with tf.control_dependencies(assertions):
            lengths = tf.math.unsorted_segment_sum(tf.ones_like(entries), row_ids, rows)
    else:
        lengths = tf.cast(labels.row_lengths(), tf.int32)
    size = tf.size(labels.values)
    if backends.compiling():
        width = size if limit is None else tf.minimum(size, limit)
    else:
        width = tf.maximum(tf.reduce_max(lengths), 0)
    columns = tf.range(width)[None]
    indices = tf.where(
        columns < lengths[:, None], tf.cumsum(lengths, exclusive=True)[:, None] + columns, size
    )
    values = tf.pad(labels.values, [[0, 1]], constant_values=-1)
    return tf.gather(values, indices), tf.minimum(lengths, width)
