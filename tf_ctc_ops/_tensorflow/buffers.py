"""Moves large arrays between NumPy and eager tensors, without TensorFlow's extra copies."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._tensorflow import tf_internals

_SHARED_TYPES = tuple(map(np.dtype, ("float16", "float32", "float64")))


def empty_tensor(shape: Sequence[int], dtype: np.dtype[Any]) -> tuple[tf.Tensor, Array]:
    """A new tensor, and a view through which to fill it. Its pages take no memory until then."""
    with tf_internals.eager_mode(), tf.device("CPU:0"):
        if max(shape) <= tf.int32.max:  # The op's shape is int32.
            tensor = tf.raw_ops.Empty(shape=tf.constant(shape, tf.int32), dtype=tf.as_dtype(dtype))
        else:
            tensor = tf.zeros(shape, dtype)
    view = tf_internals.view_of(tensor)
    memory = (ctypes.c_char * view.nbytes).from_address(view.ctypes.data)
    return tensor, np.frombuffer(memory, dtype).reshape(shape)


def borrowed(value: Any) -> Any:
    """A tensor that shares a float array's memory, if it can, and otherwise the value itself.

    The tensor may not be aligned as stock ops require, so it is only for this package's text ops.
    """
    if not isinstance(value, np.ndarray) or value.dtype not in _SHARED_TYPES:
        return value
    is_plain = (
        value.flags.carray and value.size and tf.config.experimental.get_synchronous_execution()
    )
    return tf.experimental.dlpack.from_dlpack(value.__dlpack__()) if is_plain else value


def concatenated(arrays: Sequence[Array]) -> tf.Tensor:
    shape = sum(map(len, arrays)), *arrays[0].shape[1:]
    tensor, memory = empty_tensor(shape, np.result_type(*{x.dtype for x in arrays}))
    np.concatenate(arrays, out=memory)
    return tensor
