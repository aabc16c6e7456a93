"""Opens every file that the package reads or writes, on any file system of `tf.io.gfile`."""

import bz2
import codecs
import contextlib
import errno
import functools
import gzip
import io
import json
import lzma
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import tensorflow as tf

from tf_ctc_ops._base.progress import progress_bar

FilePath: TypeAlias = str | os.PathLike[str]

CHUNK_BYTES = 1 << 18
_START_BYTES = 32
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_PACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": functools.partial(bz2.open, mode="wb"),
    ".xz": functools.partial(lzma.open, mode="wb"),
}


@contextlib.contextmanager
def os_errors(path: str) -> Iterator[None]:
    """Turns the errors of `tf.io.gfile` into those that Python's own `open` raises."""
    try:
        yield
    except (tf.errors.NotFoundError, tf.errors.PermissionDeniedError) as error:
        code = errno.ENOENT if isinstance(error, tf.errors.NotFoundError) else errno.EACCES
        raise OSError(code, os.strerror(code), path) from None
    except tf.errors.FailedPreconditionError as error:
        code = errno.EISDIR if tf.io.gfile.isdir(path) else errno.EIO
        raise OSError(code, error.message, path) from None


class _CountedReads(io.RawIOBase):
    """Gives a `GFile` the interface that the unpackers need, and reports each read's size."""

    def __init__(self, file: Any, on_read: Callable[[int], object]) -> None:
        self._file, self._on_read = file, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._on_read(len(data))
        return len(data)


class InputFile:
    """A file's content after unpacking. Read it once, as bytes or as text.

    Attributes:
        start: the first bytes, by which a caller can tell formats apart.
        plain_size: the content's size in bytes, or None for an archive or a pipe.
    """

    def __init__(self, path: str, packed: Any, size: int | None) -> None:
        self.path, self._lines_read = path, 0
        magic = packed.peek(_START_BYTES)
        unpack = next((f for pattern, f in _UNPACKERS.items() if re.match(pattern, magic)), None)
        self.plain_size = None if unpack else size
        self._stream = unpack(packed) if unpack else packed
        self.start = self._read(self._stream.read, _START_BYTES)

    def _read(self, read: Callable[[int], bytes], size: int) -> bytes:
        try:
            return read(size)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            place = f", line {self._lines_read + 1}" if self._lines_read else ""
            cause = f"the file is truncated or damaged: {error}"
            raise ValueError(f"{self.path}{place}: {cause}") from None

    def byte_chunks(self) -> Iterator[bytes]:
        chunk = self.start
        while chunk:
            yield chunk
            # Unlike read, read1 hands over everything that precedes the damage in an archive.
            chunk = self._read(self._stream.read1, CHUNK_BYTES)

    def text_chunks(self) -> Iterator[str]:
        """The text in pieces, without a byte order mark. Line endings stay as they are."""
        encoding = json.detect_encoding(self.start)
        try:
            for text in codecs.iterdecode(self.byte_chunks(), encoding):
                yield text
                self._lines_read += text.count("\n")
        except UnicodeDecodeError as error:
            line = self._lines_read + error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"{self.path}, line {line}: the file is not {error.encoding.upper()} text "
                f"({error.reason}, {error.object[error.start]:#04x}); save it as UTF-8"
            ) from None


@contextlib.contextmanager
def open_file(path: FilePath, progress: bool | None = False) -> Iterator[InputFile]:
    """Opens a file that is plain, or packed with gzip, bzip2 or xz."""
    path = os.fspath(path)
    # gfile reads at offsets, which a pipe such as /dev/stdin does not have.
    is_pipe = Path(path).is_fifo()
    with os_errors(path):
        size = None if is_pipe else tf.io.gfile.stat(path).length
        bar = progress_bar(f"Reading {path}", progress, total=size, unit="B", unit_scale=True)
        with bar, (open if is_pipe else tf.io.gfile.GFile)(path, "rb") as file:
            packed = io.BufferedReader(_CountedReads(file, bar.update), CHUNK_BYTES)
            yield InputFile(path, packed, size)


def write_file(path: FilePath, chunks: Iterable[bytes]) -> None:
    """Packs the content if the suffix says so. A failure leaves an earlier file as it was."""
    path = os.fspath(path)
    partial, pack = f"{path}.{uuid.uuid4().hex}.partial", _PACKERS.get(Path(path).suffix)
    with os_errors(path):
        try:
            with tf.io.gfile.GFile(partial, "wb") as file:
                file.write(b"")  # A GFile is opened by its first write.
                with pack(file) if pack else contextlib.nullcontext(file) as stream:
                    for chunk in chunks:
                        stream.write(chunk)
            tf.io.gfile.rename(partial, path, overwrite=True)
        finally:
            if tf.io.gfile.exists(partial):
                tf.io.gfile.remove(partial)


def read_text(path: FilePath) -> str:
    with open_file(path) as file:
        return "".join(file.text_chunks())


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves characters such as U+2028 alone: they can be tokens."""
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))
