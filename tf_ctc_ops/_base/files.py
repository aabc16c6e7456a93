"""Opens every file that the package reads or writes. A URL goes to `tf.io.gfile`."""

import bz2
import codecs
import contextlib
import errno
import functools
import gzip
import io
import json
import lzma
import mmap
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tf_ctc_ops._base.arrays import Array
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


def _remote(path: str) -> Any:
    """The module for a path such as gs://bucket/name, or None for a local one."""
    # A single letter is a drive on Windows.
    if not re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", path):
        return None
    try:
        from tf_ctc_ops._tensorflow import remote_files
    except ImportError as error:
        raise ValueError(f"{path}: without TensorFlow, only local files can be opened") from error
    return remote_files


def is_folder(path: str) -> bool:
    return (_remote(path) or os.path).isdir(path)


def names_in(folder: str) -> list[str]:
    return sorted((_remote(folder) or os).listdir(folder))


class _CountedReads(io.RawIOBase):
    """Gives any file the interface that the unpackers need, and reports each read's size."""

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

    def __init__(self, path: str, file: Any, size: int | None, bar: Any) -> None:
        self.path, self._file, self._lines_read = path, file, 0
        packed = io.BufferedReader(_CountedReads(file, bar.update), CHUNK_BYTES)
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

    def content(self) -> Array:
        """All the bytes. Unlike joining the chunks, this never holds them twice."""
        content = bytearray()
        for chunk in self.byte_chunks():
            content += chunk
        return np.frombuffer(content, np.uint8)

    def mapped(self) -> Array | None:
        """The content of a plain local file, in memory that all processes share.

        Windows lets nobody replace a file while it is mapped, so nothing is mapped there.
        """
        if not self.plain_size or _remote(self.path) or sys.platform == "win32":
            return None
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)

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
def _reading(path: str) -> Iterator[tuple[Any, int | None]]:
    with open(path, "rb") as file:
        yield file, os.path.getsize(path) if os.path.isfile(path) else None


@contextlib.contextmanager
def open_file(path: FilePath, progress: bool | None = False) -> Iterator[InputFile]:
    """Opens a file that is plain, or packed with gzip, bzip2 or xz."""
    path = os.fspath(path)
    with (
        (remote.reading if (remote := _remote(path)) else _reading)(path) as (file, size),
        progress_bar(f"Reading {path}", progress, total=size, unit="B", unit_scale=True) as bar,
    ):
        yield InputFile(path, file, size, bar)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[Any]:
    """A regular file is replaced whole, so that whoever has it mapped keeps the old content."""
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    if exists and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if exists:
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: FilePath, chunks: Iterable[bytes]) -> None:
    """Packs the content if the suffix says so. A failure leaves an earlier file as it was."""
    path = os.fspath(path)
    pack = _PACKERS.get(Path(path).suffix, contextlib.nullcontext)
    replacing = remote.replacing if (remote := _remote(path)) else _replacing
    with replacing(path) as file, pack(file) as stream:
        for chunk in chunks:
            stream.write(chunk)


def chunks_of(*arrays: Array) -> Iterator[bytes]:
    for content in (array.view(np.uint8) for array in arrays):
        for start in range(0, len(content), CHUNK_BYTES):
            yield content[start : start + CHUNK_BYTES].tobytes()


@contextlib.contextmanager
def naming(subject: str) -> Iterator[None]:
    """Starts an error's message with its subject, such as a path, unless it does so already."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(subject):
            raise
        raise ValueError(
            f"{subject}{',' if str(error).startswith('line ') else ':'} {error}"
        ) from None


def read_text(path: FilePath) -> str:
    with open_file(path) as file:
        return "".join(file.text_chunks())


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves characters such as U+2028 alone: they can be tokens."""
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n"))
