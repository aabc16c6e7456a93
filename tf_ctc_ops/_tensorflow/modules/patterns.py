"""Turns patterns, which may be tensors, into entries of a stream's state.

A state has fixed keys, since users store it and write signatures for it. So the patterns follow the
phrases in its `hotwords`, each behind a control character, and they have no boosts.
"""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import arguments
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops.numpy._decoder import patterns
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

# These are kPatternOfAll and kPatternOfRow in cc/tf/decoder_kernel.cc.
_OF_ALL, _OF_ROW = "\x1d", "\x1f"


def as_entries(pattern: Any, own: str, alphabet: Alphabet, batch_size: Any) -> tf.Tensor:
    """A row whose pattern is None keeps the decoder's `own`."""
    if not tf.is_tensor(pattern):
        if not patterns.differs_by_row(pattern):
            return tf.constant([_OF_ALL + patterns.source_of(pattern, alphabet)])
        if (rows := tf.get_static_value(batch_size)) is not None:
            patterns.check_rows(len(pattern), int(rows))
        pattern = tf.convert_to_tensor(
            [
                x if tf.is_tensor(x) else own if x is None else patterns.source_of(x, alphabet)
                for x in arguments.as_plain(pattern)
            ],
            tf.string,
        )
    checks.check_dtype("pattern", pattern, [tf.string])
    if pattern.shape.rank not in (None, 0, 1):
        raise ValueError(f"pattern must have rank 0 or 1, but has shape {pattern.shape}")
    # The op compares the other counts with the batch size, but cannot see a count of 0.
    is_missing = (tf.size(pattern) == 0) & (tf.cast(batch_size, tf.int64) > 0)
    with tf.control_dependencies([tf.Assert(~is_missing, ["there are patterns for 0 rows"])]):
        return tf.where(tf.rank(pattern) == 0, _OF_ALL, _OF_ROW) + tf.reshape(pattern, [-1])


def split(strings: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Parts a state's `hotwords` into the phrases and the patterns' entries."""
    marks = tf.strings.substr(strings, 0, 1)
    is_pattern = tf.equal(marks, _OF_ALL) | tf.equal(marks, _OF_ROW)
    phrases, entries = tf.dynamic_partition(strings, tf.cast(is_pattern, tf.int32), 2)
    return phrases, entries


def reset_rows(entries: tf.Tensor, own: str, rows: tf.Tensor) -> tf.Tensor:
    """Where the patterns differ by row, those of `rows` become the decoder's `own` again."""
    is_of_row = tf.equal(tf.strings.substr(entries, 0, 1), _OF_ROW)
    return tf.where(
        is_of_row & tf.concat([rows, [False]], 0)[: tf.size(entries)], _OF_ROW + own, entries
    )
