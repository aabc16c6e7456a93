"""Reads and writes the files of language models."""

import os
import struct
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import files
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops.numpy._model import native_job
from tf_ctc_ops.numpy._model.native_job import memory_of

_KENLM_START = b"mmap lm "
_OWN_START = b"CTCNGRAM"
# Our header has the file's size in its fourth word.
_OWN_SIZE = struct.Struct("<24xQ")
_LARGEST_SIZE = 2**40


def _read_own(file: files.InputFile) -> tf.Tensor:
    damaged = ValueError(f"{file.path}: the file is truncated or damaged: it has the wrong size")
    (size,) = _OWN_SIZE.unpack(file.start) if len(file.start) == _OWN_SIZE.size else (0,)
    if not 0 < size <= _LARGEST_SIZE or size % 8 or file.plain_size not in (None, size):
        raise damaged
    tables, memory = native_job.empty_tables(size)
    filled = 0
    for chunk in file.byte_chunks():
        if filled + len(chunk) > size:
            raise damaged
        memory[filled : filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
        filled += len(chunk)
    if filled < size:
        raise damaged
    return tables


def read_tables(path: files.FilePath, progress: bool | None) -> tf.Tensor:
    """Reads any of the three formats, which it tells apart by their first bytes."""
    with files.open_file(path, progress) as file, native_job.job(file.path) as job:
        if file.start.startswith(_OWN_START):
            tables = _read_own(file)
            job.call("Verify", *memory_of(tables))
            return tables
        if file.start.startswith(_KENLM_START):
            job.call("ReadKenlm")
            return job.build(file.byte_chunks())
        job.call("ReadArpa")
        return job.build(map(str.encode, file.text_chunks()))


def write_tables(tables: tf.Tensor, path: files.FilePath) -> None:
    content = native_job.view_of(tables).view(np.uint8)
    starts = range(0, len(content), files.CHUNK_BYTES)
    files.write_file(path, (content[at : at + files.CHUNK_BYTES].tobytes() for at in starts))


def write_arpa(tables: tf.Tensor, path: files.FilePath, progress: bool | None) -> None:
    title = f"Writing {os.fspath(path)}"

    def chunks() -> Iterator[bytes]:
        with (
            native_job.job(f"cannot write {os.fspath(path)}") as job,
            progress_bar(title, progress, unit="B", unit_scale=True) as bar,
        ):
            while True:
                job.call("WriteArpa", *memory_of(tables))
                if not (text := job.text):
                    return
                bar.update(len(text))
                yield text

    files.write_file(path, chunks())
