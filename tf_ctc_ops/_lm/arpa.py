"""Feeds an ARPA file, as people save them, to the native reader."""

import bz2
import codecs
import ctypes
import gzip
import io
import itertools
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tf_ctc_ops._base.library import hooks
from tf_ctc_ops._base.progress import Progress

CHUNK_BYTES = 1 << 18
MEGABYTE = 10**6
UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
KENLM_BINARY = b"mmap lm "
OUT_OF_MEMORY = 8

hooks.TfCtcPrivateArpaNew.restype = ctypes.c_void_p
hooks.TfCtcPrivateArpaError.restype = ctypes.c_char_p
hooks.TfCtcPrivateArpaLines.restype = ctypes.c_int64


def _utf8_chunks(file: io.BufferedReader, path: str) -> Iterator[bytes]:
    start = file.peek(8)
    unpack = next((f for magic, f in UNPACKERS.items() if start.startswith(magic)), None)
    stream = unpack(file) if unpack else file
    start = stream.read(len(KENLM_BINARY))
    if start == KENLM_BINARY:
        raise ValueError(
            f"{path} is a KenLM binary, not an ARPA file. Use the .arpa file that build_binary "
            "made it from: a binary cannot be turned back."
        )
    # Unlike read, read1 hands over all that precedes a break in a packed file.
    chunks = itertools.chain([start], iter(lambda: stream.read1(CHUNK_BYTES), b""))
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return (text.encode() for text in codecs.iterdecode(chunks, "utf-16"))
    return chunks


def read_tables(path: str, progress: bool | None) -> np.typing.NDArray[np.int64]:
    reader = ctypes.c_void_p(hooks.TfCtcPrivateArpaNew())

    def check(code: int) -> None:
        if code:
            cause = hooks.TfCtcPrivateArpaError(reader).decode(errors="replace")
            raise (MemoryError if code == OUT_OF_MEMORY else ValueError)(f"{path}, {cause}")

    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            bar = Progress(
                f"Reading {path}", size // MEGABYTE + 1 if size else None, "MB", progress
            )
            unpacked = 0
            for chunk in _utf8_chunks(file, path):
                check(hooks.TfCtcPrivateArpaFeed(reader, chunk, ctypes.c_size_t(len(chunk))))
                unpacked += len(chunk)
                bar.update((file.tell() if size else unpacked) // MEGABYTE)
        table_bytes = ctypes.c_uint64()
        check(hooks.TfCtcPrivateArpaFinish(reader, ctypes.byref(table_bytes)))
        tables = np.empty(table_bytes.value // 8, np.int64)
        check(hooks.TfCtcPrivateArpaWrite(reader, ctypes.c_void_p(tables.ctypes.data)))
        bar.finish()
        return tables
    except (EOFError, UnicodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        line = hooks.TfCtcPrivateArpaLines(reader) + 1
        raise ValueError(
            f"{path}, line {line}: the file is truncated or damaged: {error}"
        ) from None
    finally:
        hooks.TfCtcPrivateArpaDelete(reader)
