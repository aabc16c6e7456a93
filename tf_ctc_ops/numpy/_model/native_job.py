"""Calls the functions of cc/tf/model_hooks.cc."""

import contextlib
import ctypes
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tf import tf_internals
from tf_ctc_ops._tf.library import hooks

_OUT_OF_MEMORY = 8

hooks.TfCtcPrivateJobNew.restype = ctypes.c_void_p
hooks.TfCtcPrivateJobText.restype = ctypes.c_void_p


def view_of(tables: tf.Tensor) -> np.typing.NDArray[np.int64]:
    """Unlike `tables.numpy()`, this copies nothing."""
    return np.asarray(memoryview(tables))


def memory_of(value: bytes | tf.Tensor | np.typing.NDArray[Any]) -> tuple[Any, ctypes.c_size_t]:
    """A pointer and a size in bytes, which stay valid for as long as `value` does."""
    if isinstance(value, bytes):
        return value, ctypes.c_size_t(len(value))
    array = view_of(value) if tf.is_tensor(value) else value
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)


def empty_tables(size: int) -> tuple[tf.Tensor, np.typing.NDArray[np.uint8]]:
    """A new tensor of `size` bytes, and a view through which to fill it.

    Filling the tensor in place spares a copy, and a variable then shares its buffer. Its pages take
    no memory until they are written.
    """
    with tf_internals.eager_mode(), tf.device("CPU:0"):
        if (count := size // 8) <= tf.int32.max:  # The op's shape is int32.
            tables = tf.raw_ops.Empty(shape=[count], dtype=tf.int64)
        else:
            tables = tf.zeros([count], tf.int64)
    pointer, _ = memory_of(tables)
    return tables, np.ctypeslib.as_array(
        ctypes.cast(pointer, ctypes.POINTER(ctypes.c_uint8)), [size]
    )


class Job:
    """One piece of native work. `subject` starts the messages of its errors."""

    def __init__(self, handle: ctypes.c_void_p, subject: str) -> None:
        self._handle, self._subject = handle, subject

    @property
    def text(self) -> bytes:
        size = ctypes.c_size_t()
        address = hooks.TfCtcPrivateJobText(self._handle, ctypes.byref(size))
        return ctypes.string_at(address, size.value)

    def call(self, name: str, *arguments: Any) -> None:
        if code := getattr(hooks, f"TfCtcPrivate{name}")(self._handle, *arguments):
            cause = self.text.decode(errors="replace")
            message = f"{self._subject}{',' if cause.startswith('line ') else ':'} {cause}"
            raise (MemoryError if code == _OUT_OF_MEMORY else ValueError)(message)

    def build(self, chunks: Iterable[bytes]) -> tf.Tensor:
        """Feeds the reader or the estimator that has been started, and returns its tables."""
        for chunk in chunks:
            self.call("Feed", *memory_of(chunk))
        size = ctypes.c_uint64()
        self.call("Finish", ctypes.byref(size))
        tables, memory = empty_tables(size.value)
        self.call("WriteTables", *memory_of(memory))
        return tables


@contextlib.contextmanager
def job(subject: str) -> Iterator[Job]:
    handle = ctypes.c_void_p(hooks.TfCtcPrivateJobNew())
    try:
        yield Job(handle, subject)
    finally:
        hooks.TfCtcPrivateJobDelete(handle)
