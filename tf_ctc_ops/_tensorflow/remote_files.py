"""Files on the file systems of `tf.io.gfile`, with the errors of Python's own."""

import contextlib
import errno
import os
import uuid
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

isdir = tf.io.gfile.isdir


@contextlib.contextmanager
def _os_errors(path: str) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        codes = {tf.errors.NOT_FOUND: errno.ENOENT, tf.errors.PERMISSION_DENIED: errno.EACCES}
        raise OSError(codes.get(error.error_code, errno.EIO), error.message, path) from None


def listdir(folder: str) -> list[str]:
    with _os_errors(folder):
        return [os.path.basename(name.rstrip("/")) for name in tf.io.gfile.listdir(folder)]


@contextlib.contextmanager
def reading(path: str) -> Iterator[tuple[Any, int]]:
    """Gives the file and its size."""
    with _os_errors(path), tf.io.gfile.GFile(path, "rb") as file:
        yield file, tf.io.gfile.stat(path).length


@contextlib.contextmanager
def replacing(path: str) -> Iterator[Any]:
    partial = f"{path}.{uuid.uuid4().hex}.partial"
    with _os_errors(path):
        try:
            with tf.io.gfile.GFile(partial, "wb") as file:
                file.write(b"")  # A GFile is opened by its first write.
                yield file
            tf.io.gfile.rename(partial, path, overwrite=True)
        finally:
            if tf.io.gfile.exists(partial):
                tf.io.gfile.remove(partial)
