"""Turns hotwords, which may be tensors, into the two vectors of a stream's state."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import arguments
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops.numpy._decoder import settings
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

_ROW_END = "\x1e"  # This is kRowEnd in cc/tf/decoder_kernel.cc.
_DEFAULT_BOOST = tf.float32.min  # This is kDefaultBoost in cc/decoder/hotword_set.h.


def _joined(rows: tf.RaggedTensor, row_end: Any) -> tf.Tensor:
    ends = tf.fill([rows.nrows(), 1], tf.constant(row_end, rows.dtype))
    return tf.concat([rows, ends], 1).flat_values


def _by_row(phrases: Any, boosts: Any) -> tuple[tf.Tensor, tf.Tensor]:
    rows = phrases if isinstance(phrases, tf.RaggedTensor) else tf.RaggedTensor.from_tensor(phrases)
    if isinstance(boosts, (list, tuple)):
        boosts = tf.ragged.constant(boosts, tf.float32)
    if isinstance(boosts, tf.RaggedTensor):
        boosts = boosts.flat_values
    boosts = tf.reshape(tf.cast(tf.convert_to_tensor(boosts), tf.float32), [-1])
    each = rows.with_values(tf.broadcast_to(boosts, tf.shape(rows.values)))
    return _joined(rows, _ROW_END), _joined(each, 0)


def _has_tensors(value: Any) -> bool:
    if not isinstance(value, (list, tuple, Mapping)):
        return tf.is_tensor(value)
    entries = value.values() if isinstance(value, Mapping) else value
    return not set(map(type, entries)) <= {str, bytes, int, float} and any(
        map(_has_tensors, entries)
    )


def _of_plain_values(hotwords: Any, boosts: Any, alphabet: Alphabet | None) -> dict[str, tf.Tensor]:
    rows, differ_by_row = settings.HotwordRows.of(hotwords, boosts)
    if alphabet:
        alphabet.check_hotwords([phrase for row in rows for phrase, _ in row])
    pairs = [pair for row in rows for pair in [*row, *[(_ROW_END, 0.0)] * differ_by_row]]
    return {
        "hotwords": tf.constant([phrase for phrase, _ in pairs], tf.string),
        "boosts": tf.constant([boost for _, boost in pairs], tf.float32),
    }


def as_vectors(hotwords: Any, boosts: Any, alphabet: Alphabet | None) -> dict[str, tf.Tensor]:
    """Plain values are checked now, against the alphabet if there is one, and tensors by the op."""
    is_misuse = isinstance(hotwords, Mapping) and boosts is not None
    if is_misuse or not (_has_tensors(hotwords) or _has_tensors(boosts)):
        return _of_plain_values(hotwords, boosts, alphabet)
    if isinstance(hotwords, Mapping):
        boosts = [tf.cast(x, tf.float32) for x in hotwords.values()]
    if not tf.is_tensor(hotwords):
        entries = list(arguments.as_plain(hotwords))
        hotwords = (
            tf.stack(entries) if _has_tensors(entries) else tf.ragged.constant(entries, tf.string)
        )
    checks.check_dtype("hotwords", hotwords, [tf.string])
    boosts = _DEFAULT_BOOST if boosts is None else boosts
    if hotwords.shape.rank == 2:
        hotwords, boosts = _by_row(hotwords, boosts)
    elif hotwords.shape.rank not in (None, 1):
        raise ValueError(f"hotwords must have rank 1 or 2, but has shape {hotwords.shape}")
    boosts = tf.cast(tf.convert_to_tensor(boosts), tf.float32)
    return {"hotwords": tf.convert_to_tensor(hotwords), "boosts": tf.reshape(boosts, [-1])}


def reset_rows(
    given: Mapping[str, tf.Tensor], own: Mapping[str, tf.Tensor], rows: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Where the hotwords differ by row, those of `rows` become the decoder's `own` again."""
    is_end = tf.equal(given["hotwords"], _ROW_END)

    def replaced() -> dict[str, tf.Tensor]:
        row = tf.cumsum(tf.cast(is_end, tf.int64), exclusive=True)
        stays, fresh = is_end | ~tf.gather(rows, row), tf.where(rows)[:, 0]
        places = [tf.repeat(fresh, tf.size(own["hotwords"])), row[stays]]
        order = tf.argsort(tf.concat(places, 0), stable=True)
        return {
            x: tf.gather(tf.concat([tf.tile(own[x], tf.shape(fresh)), given[x][stays]], 0), order)
            for x in own
        }

    return dict(tf.cond(tf.reduce_any(is_end), replaced, lambda: {x: given[x] for x in own}))
