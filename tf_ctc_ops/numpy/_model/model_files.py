"""Reads and writes the files of language models."""

import json
import os
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_ctc_ops._base import files, native
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops.numpy._model import tables

_KENLM_START = b"mmap lm "
_OWN_START = b"CTCNGRAM"
_IRSTLM_STARTS = (b"blmt", b"Qblmt")
# Some toolkits read no line of more than 1,024 bytes.
_COMMENT_BYTES = 900
# Our header has the file's size in its fourth word.
_OWN_SIZE = struct.Struct("<24xQ")
_LARGEST_SIZE = 2**40


def _read_own(file: files.InputFile, allocate: tables.Allocate) -> Any:
    damaged = ValueError(f"{file.path}: the file is truncated or damaged: it has the wrong size")
    (size,) = _OWN_SIZE.unpack(file.start) if len(file.start) == _OWN_SIZE.size else (0,)
    if not 0 < size <= _LARGEST_SIZE or size % 8 or file.plain_size not in (None, size):
        raise damaged
    read, words = allocate(size)
    memory, filled = words.view(np.uint8), 0
    for chunk in file.byte_chunks():
        if filled + len(chunk) > size:
            raise damaged
        memory[filled : filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
        filled += len(chunk)
    if filled < size:
        raise damaged
    return read


def read_tables(path: files.FilePath, progress: bool | None, allocate: tables.Allocate) -> Any:
    """Reads any of the three formats, which it tells apart by their first bytes."""
    with files.open_file(path, progress) as file:
        if file.start.startswith(_OWN_START):
            return _read_own(file, allocate)
        if file.start.startswith(_IRSTLM_STARTS):
            raise ValueError(
                "this is one of IRSTLM's binary files; convert it with compile-lm --text=yes, from "
                "before any quantisation"
            )
        is_kenlm = file.start.startswith(_KENLM_START)
        chunks = file.byte_chunks() if is_kenlm else map(str.encode, file.text_chunks())
        return tables.build(native.library().TfCtcPrivateNewReader(is_kenlm), chunks, allocate)


def _comments(model: tables.OpenedModel) -> Iterator[str]:
    """What ARPA itself cannot say. cc/ngram/arpa_reader.cc reads it, and other tools skip it."""
    if model.unit:
        yield f"unit: {model.unit}"
    if model.vocabulary_config:
        text = json.dumps(model.vocabulary_config, separators=(",", ":")).replace(" ", r"\u0020")
        for start in range(0, len(text), _COMMENT_BYTES):
            yield f"vocabulary: {text[start : start + _COMMENT_BYTES]}"


def write_arpa(model: tables.OpenedModel, path: files.FilePath, progress: bool | None) -> None:
    def chunks() -> Iterator[bytes]:
        writer = native.library().TfCtcPrivateNewArpaWriter(model.handle)
        yield "".join(f"# tf_ctc_ops {line}\n" for line in _comments(model)).encode()
        with progress_bar(f"Writing {os.fspath(path)}", progress, unit="B", unit_scale=True) as bar:
            while text := native.library().TfCtcPrivateNextArpaPiece(writer):
                bar.update(len(text))
                yield text

    with files.naming(f"cannot write {os.fspath(path)}"):
        files.write_file(path, chunks())
