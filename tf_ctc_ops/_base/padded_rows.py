"""Rows of different lengths in stock ops, with shapes that XLA can know."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import backends


def positions(rows: tf.Tensor) -> tf.Tensor:
    """`[1, width]` column numbers."""
    return tf.range(tf.shape(rows)[1])[None]


def within(rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    return positions(rows) < tf.cast(lengths, tf.int32)[:, None]


def count(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)


def end_of(mask: tf.Tensor) -> tf.Tensor:
    """One past each row's last true entry."""
    return tf.maximum(tf.reduce_max(tf.where(mask, positions(mask) + 1, 0), axis=1), 0)


def unpadded_length(labels: tf.Tensor, blank: tf.Tensor) -> tf.Tensor:
    """Each row's length without its trailing blanks and negative values."""
    return end_of((labels >= 0) & (labels != tf.cast(blank, labels.dtype)))


def shift(rows: tf.Tensor, columns: int, fill: Any) -> tf.Tensor:
    """Moves the last axis of a matrix to the right."""
    return tf.pad(rows, [[0, 0], [columns, 0]], constant_values=fill)[:, :-columns]


def sum_into_columns(values: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """Adds each value to the given column of its row, or drops it if that is negative."""
    batch, width = tf.shape(values)[0], tf.shape(values)[1]
    # One segment more takes what is dropped, as LiteRT refuses negative ones.
    size = batch * width
    segments = tf.where(columns < 0, size, columns + width * tf.range(batch)[:, None])
    sums = tf.math.unsorted_segment_sum(values, segments, size + 1)[:-1]
    return tf.ensure_shape(tf.reshape(sums, [batch, width]), values.shape)


def compact(rows: tf.Tensor, keep: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The kept entries moved to the left and padded with -1, and their counts."""
    columns = tf.where(keep, tf.cumsum(tf.cast(keep, tf.int32), axis=1) - 1, -1)
    return sum_into_columns(rows + 1, columns) - 1, count(keep)


def densify(
    labels: Any, rows: tf.Tensor, limit: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Ragged or sparse labels of that many rows padded with -1, and their lengths.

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
            *require_batch_size("labels", tf.cast(height, tf.int32), rows),
            *require(inside, "labels.indices", entries, "is out of bounds"),
            *require(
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


def require(good: tf.Tensor, *message: str | tf.Tensor) -> list[tf.Operation]:
    """Ops that raise if the vector `good` has a false entry; none under XLA, which cannot raise.

    The message's tensors are scalars, or vectors that are shown at the first such entry.
    """
    if backends.compiling():
        return []
    # The padding keeps an empty batch from failing here.
    first = tf.argmax(tf.pad(tf.cast(~good, tf.int32), [[0, 1]]))
    template = " ".join(part if isinstance(part, str) else "{}" for part in message)
    shown = [
        part if part.shape.rank == 0 else tf.pad(part, [[0, 1]])[first]
        for part in message
        if not isinstance(part, str)
    ]
    return [
        tf.raw_ops.Assert(condition=tf.reduce_all(good), data=[tf.strings.format(template, shown)])
    ]


def require_lengths(
    name: str, lengths: tf.Tensor, rows: tf.Tensor
) -> tuple[tf.Tensor, list[tf.Operation]]:
    """Which lengths fit the first two axes of `rows`, and ops that raise if one does not."""
    batch, limit = tf.shape(rows)[0], tf.shape(rows)[1]
    good = (lengths >= 0) & (lengths <= tf.cast(limit, lengths.dtype))
    size = tf.size(lengths)
    return good, [
        *require_batch_size(name, size, batch),
        *require(
            good,
            f"{name} of row",
            tf.range(size),
            "is",
            lengths,
            "but must be between 0 and",
            limit,
        ),
    ]


def require_batch_size(name: str, size: tf.Tensor, batch: tf.Tensor) -> list[tf.Operation]:
    good = tf.equal(size, batch)[None]
    return require(good, f"{name} has batch size", size, "but the logits have batch size", batch)
