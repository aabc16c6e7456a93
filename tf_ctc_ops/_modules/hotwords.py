"""Turns the forms in which users give hotwords into the ops' two vectors."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tf import checks
from tf_ctc_ops.numpy._decoder import weights
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

Hotwords: TypeAlias = Iterable[str] | Mapping[str, Any] | tf.Tensor | tf.RaggedTensor

BOOST = 6.0
_ROW_END = "\x1e"  # This is kRowEnd in cc/tf/decoder_ops.cc.


def _spelled(phrases: Any, alphabet: Alphabet | None) -> list[str]:
    """The phrases in a form that the alphabet, if there is one, can write."""
    if isinstance(phrases, (str, bytes)):
        raise TypeError(f"hotwords must be a list or a dict of phrases, as in [{phrases!r}]")
    listed = checks.as_strings("hotwords", phrases)
    # The search ignores letter case and spacing, so one pass over all phrases is usually enough.
    if alphabet is None or not alphabet.lacks_in_any_case("".join(listed)):
        return listed
    folded = [alphabet.fold(phrase) for phrase in listed]
    for phrase in folded:
        if lacking := alphabet.lacks_in_any_case(phrase):
            raise ValueError(f"no token spells {min(lacking)!r} in the hotword {phrase!r}")
    return folded


def fixed_boosts(hotwords: Hotwords | None, alphabet: Alphabet | None) -> dict[str, float]:
    """The hotwords that a decoder is made with."""
    if tf.is_tensor(hotwords):
        checks.check_rank("a decoder's own hotwords", hotwords, 1)
        hotwords = tf.get_static_value(hotwords)
    phrases = _spelled(() if hotwords is None else hotwords, alphabet)
    if not isinstance(hotwords, Mapping):
        return dict.fromkeys(phrases, BOOST)
    pairs = zip(phrases, hotwords.values(), strict=True)
    return {x: weights.checked(f"the boost of {x!r}", boost) for x, boost in pairs}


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


def as_vectors(hotwords: Any, boosts: Any, alphabet: Alphabet | None) -> dict[str, tf.Tensor]:
    """The `hotwords` and `boosts` of a stream's state."""
    if isinstance(hotwords, Mapping):
        if boosts is not None:
            raise ValueError("hotword_boosts is for hotwords that are not a dict")
        boosts = [weights.scalar(f"the boost of {x!r}", boost) for x, boost in hotwords.items()]
    elif not tf.is_tensor(hotwords) and not isinstance(hotwords, (str, bytes)):
        hotwords = hotwords.tolist() if isinstance(hotwords, np.ndarray) else list(hotwords)
        kinds = set(map(type, hotwords))
        if kinds and kinds <= {list, tuple}:
            rows = [_spelled(row, alphabet) for row in hotwords]
            hotwords = tf.ragged.constant(rows, tf.string, ragged_rank=1)
        elif not kinds <= {str, bytes} and any(map(tf.is_tensor, hotwords)):
            hotwords = tf.stack(hotwords)
    if not tf.is_tensor(hotwords):
        hotwords = tf.constant(_spelled(hotwords, alphabet), tf.string)
    checks.check_dtype("hotwords", hotwords, [tf.string])
    boosts = BOOST if boosts is None else boosts
    if hotwords.shape.rank == 2:
        hotwords, boosts = _by_row(hotwords, boosts)
    elif hotwords.shape.rank not in (None, 1):
        raise ValueError(f"hotwords must have rank 1 or 2, but has shape {hotwords.shape}")
    boosts = tf.cast(tf.convert_to_tensor(boosts), tf.float32)
    return {"hotwords": tf.convert_to_tensor(hotwords), "boosts": tf.reshape(boosts, [-1])}
