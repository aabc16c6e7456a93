"""Checks of values that are known only when a graph runs."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks


def require(good: tf.Tensor, *message: str | tf.Tensor) -> list[tf.Operation]:
    """Returns ops that raise if the vector `good` has a false entry, or none under XLA.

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
    """Returns which lengths fit the first two axes of `rows`, and ops that raise otherwise."""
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


def whole_numbers(name: str, value: Any) -> Any:
    """Dense, ragged or sparse values as integers. A float with a fraction raises an error."""
    if isinstance(value, (tf.RaggedTensor, tf.SparseTensor)):
        return value.with_values(whole_numbers(name, value.values))
    value = tf.convert_to_tensor(value)
    if value.dtype in checks.INDEX_TYPES:
        return value
    if value.dtype.is_integer:
        return checks.widened(value)
    if not value.dtype.is_floating:
        raise TypeError(f"{name} must be numbers, not {value.dtype.name}; see Vocabulary.encode")
    flat = tf.reshape(value, [-1])
    whole = tf.equal(flat, tf.floor(flat))
    with tf.control_dependencies(require(whole, f"{name} must be whole numbers, but has", flat)):
        return tf.cast(value, tf.int32)
