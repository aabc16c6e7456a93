"""Turns a call's hotwords and patterns, which may be tensors, into entries of a stream's state."""

import itertools
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import arguments
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.modules.row_settings import HOTWORDS, PATTERNS, Tensors
from tf_ctc_ops.numpy._decoder import patterns, settings
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

_DEFAULT_BOOST = tf.float32.min  # This is kDefaultBoost in cc/decoder/hotword_set.h.


def _by_row(phrases: Any, boosts: Any) -> Tensors:
    rows = phrases if isinstance(phrases, tf.RaggedTensor) else tf.RaggedTensor.from_tensor(phrases)
    if isinstance(boosts, (list, tuple)):
        boosts = tf.ragged.constant(boosts, tf.float32)
    if isinstance(boosts, tf.RaggedTensor):
        boosts = boosts.flat_values
    boosts = tf.reshape(tf.cast(tf.convert_to_tensor(boosts), tf.float32), [-1])
    each = tf.broadcast_to(boosts, tf.shape(rows.values))
    return HOTWORDS.by_row(tf.cast(rows.row_splits, tf.int64), rows.values, each)


def _has_tensors(value: Any) -> bool:
    if not isinstance(value, (list, tuple, Mapping)):
        return tf.is_tensor(value)
    entries = value.values() if isinstance(value, Mapping) else value
    return not set(map(type, entries)) <= {str, bytes, int, float} and any(
        map(_has_tensors, entries)
    )


def _of_plain_values(hotwords: Any, boosts: Any, alphabet: Alphabet | None) -> Tensors:
    rows, differ_by_row = settings.HotwordRows.of(hotwords, boosts)
    if alphabet:
        alphabet.check_spelled("hotwords", [phrase for row in rows for phrase, _ in row])
    splits = [0, *itertools.accumulate(map(len, rows))] if differ_by_row else []
    return HOTWORDS.by_row(
        tf.constant(splits, tf.int64),
        tf.constant([phrase for row in rows for phrase, _ in row], tf.string),
        tf.constant([boost for row in rows for _, boost in row], tf.float32),
    )


def of_hotwords(hotwords: Any, boosts: Any, alphabet: Alphabet | None) -> Tensors:
    """Plain values are checked now, against the alphabet if there is one, and tensors by the op."""
    if boosts is None and isinstance(hotwords, list) and set(map(type, hotwords)) == {str}:
        # The op knows the default boosts, so a long list needs no work for each phrase here.
        if alphabet:
            alphabet.check_spelled("hotwords", hotwords)
        hotwords = tf.constant(hotwords)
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
        return _by_row(hotwords, boosts)
    if hotwords.shape.rank not in (None, 1):
        raise ValueError(f"hotwords must have rank 1 or 2, but has shape {hotwords.shape}")
    boosts = tf.cast(tf.convert_to_tensor(boosts), tf.float32)
    return HOTWORDS.for_all_rows(tf.convert_to_tensor(hotwords), tf.reshape(boosts, [-1]))


def _checked_strings(name: str, value: Any, ranks: tuple[int, ...]) -> tf.Tensor:
    checks.check_dtype(name, value, [tf.string])
    if value.shape.rank not in (None, *ranks):
        wanted = " or ".join(map(str, ranks))
        raise ValueError(f"{name} must have rank {wanted}, but has shape {value.shape}")
    return tf.reshape(value, [-1])


def of_pattern(pattern: Any, alphabet: Alphabet) -> Tensors:
    """A tensor of rank 1 lists whole texts, as a list does."""
    if not tf.is_tensor(pattern):
        return PATTERNS.for_all_rows(tf.constant([patterns.source_of(pattern, alphabet)]))
    strings = _checked_strings("pattern", pattern, (0, 1))
    if pattern.shape.rank == 1 and (texts := tf.get_static_value(pattern)) is not None:
        return of_pattern(texts.tolist(), alphabet)
    escaped = tf.strings.regex_replace(strings, r"[[:punct:]]", r"\\\0")
    listed = "(?:" + tf.strings.reduce_join(escaped, separator="|") + ")"
    with tf.control_dependencies([tf.Assert(tf.size(strings) > 0, ["pattern lists no text"])]):
        source = tf.where(tf.rank(pattern) == 0, tf.strings.reduce_join(strings), listed)
    return PATTERNS.for_all_rows(source[None])


def of_row_patterns(
    row_patterns: Any, pattern: Any, own: str, alphabet: Alphabet, batch_size: Any
) -> Tensors:
    """A row whose pattern is None keeps the decoder's `own`."""
    if pattern is not None or not tf.is_tensor(row_patterns):
        rows = tf.get_static_value(batch_size)
        listed = patterns.each_row(row_patterns, pattern, None if rows is None else int(rows))
        sources = [
            x if tf.is_tensor(x) else own if x is None else patterns.source_of(x, alphabet)
            for x in listed
        ]
        row_patterns = tf.convert_to_tensor(sources, tf.string)
    strings = _checked_strings("row_patterns", row_patterns, (1,))
    return PATTERNS.by_row(tf.range(tf.size(strings, tf.int64) + 1), strings)
