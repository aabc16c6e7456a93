"""Keeps the tables of a language model or a lexicon in a variable, and reads them in place."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._tensorflow import buffers, tf_internals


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


def array_of(variable: tf.Variable) -> Array:
    return tf_internals.view_of(value_of(variable))


def allocate(size: int) -> tuple[tf.Tensor, Array]:
    return buffers.empty_tensor([size // 8], np.dtype(np.int64))


def variable_of(tables: Any, name: str) -> tf.Variable:
    """The variable shares the buffer of an eager tensor."""
    with storing():
        if not tf.executing_eagerly():
            return tf.Variable(np.asarray(tables), name=name)
        return tf.Variable(
            tables if tf.is_tensor(tables) else buffers.concatenated([tables]), name=name
        )
