"""Keeps the tables of a language model or a lexicon in a variable, and reads them back."""

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import tf_internals
from tf_ctc_ops._base.library import hooks, ops

TableArray: TypeAlias = np.typing.NDArray[np.int64]

CHECKSUM_WORD = 2

hooks.TfCtcPrivateWordsHash.restype = ctypes.c_int64


@contextlib.contextmanager
def storing() -> Iterator[None]:
    """The scope in which to make variables for tables. A constant would have to fit in 2 GB.

    A distribution strategy would mirror them to GPUs, from where each call would copy them back.
    """
    with (
        tf.init_scope(),
        tf.device("CPU:0"),
        tf.variable_creator_scope(tf_internals.plain_variable),
    ):
        yield


def value_of(variable: tf.Variable) -> tf.Tensor:
    """The tables as an eager tensor, even while tracing. A `tf.Graph` has only the initial ones."""
    with tf.init_scope():
        if tf.executing_eagerly():
            return variable.value()
    initial = tf.get_static_value(variable.initial_value)
    with tf_internals.eager_mode():
        return tf.constant(initial)


def view_of(tables: tf.Tensor) -> TableArray:
    """Unlike `tables.numpy()`, this copies nothing."""
    return np.asarray(memoryview(tables))


class Description(NamedTuple):
    counts: list[int]  # The number of n-grams of each order.
    common_words: dict[str, float]  # The likeliest words, with their log-probabilities.


def describe(tables: tf.Tensor) -> Description:
    with tf_internals.eager_mode():
        counts, words, log_probs = (x.numpy() for x in ops.tf_ctc_describe_language_model(tables))
    texts = (word.decode(errors="replace") for word in words)
    return Description(counts.tolist(), dict(zip(texts, log_probs.tolist(), strict=True)))


def memory_of(array: np.typing.NDArray[Any]) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    """An array as two arguments of a native function."""
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)


def words_hash(tables: tf.Tensor) -> int:
    """Equal for models that have the same words. It is 0 for tables that hold no model."""
    return hooks.TfCtcPrivateWordsHash(*memory_of(view_of(tables)))
