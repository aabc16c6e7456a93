"""Feeds a corpus to the native estimator."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments, files, native
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops.numpy._model import tables
from tf_ctc_ops.numpy._model.token_words import TokenWords
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

MAX_ORDER = 10
_SENTENCES_AT_ONCE = 2048
# Above this share of unknown tokens, the corpus and the vocabulary hardly belong together.
_MOST_UNKNOWN = 0.01


def _pruning_limits(order: int, prune: Sequence[int] | None) -> list[int]:
    """One limit for each order. As in lmplz, the last one given holds for the higher orders."""
    order = arguments.as_int("order", order)
    if not 1 <= order <= MAX_ORDER:
        raise ValueError(f"order is {order}, but must be between 1 and {MAX_ORDER}")
    if prune is not None and not isinstance(prune, Iterable):
        raise TypeError(f"prune must be a list with a count for each order, not {prune!r}")
    limits = [arguments.as_int("prune", limit) for limit in (() if prune is None else prune)] or [0]
    if len(limits) > order or limits[0] < 0 or limits != sorted(limits):
        raise ValueError(
            f"prune is {limits}, but must have at most {order} counts from 0 that never decrease"
        )
    return limits + limits[-1:] * (order - len(limits))


def _as_line(number: int, sentence: Any) -> str:
    sentence = arguments.as_plain(sentence)
    if not isinstance(sentence, (str, bytes)):
        raise TypeError(f"sentence {number} must be a string, not {type(sentence).__name__}")
    try:
        text = sentence.decode() if isinstance(sentence, bytes) else sentence
    except UnicodeDecodeError as error:
        raise ValueError(f"sentence {number} is not UTF-8: {error}") from None
    return text.replace("\n", " ").replace("\r", " ") + "\n"


@contextlib.contextmanager
def text_of(source: Any, progress: bool | None) -> Iterator[tuple[str, Iterator[str]]]:
    """Gives the corpus's name for messages, and its text in pieces."""
    if isinstance(source, (str, os.PathLike)):
        with files.open_file(source, progress) as file:
            yield file.path, file.text_chunks()
        return
    with progress_bar("Counting n-grams", progress, iterable=source, unit=" sentences") as bar:
        lines = itertools.starmap(_as_line, enumerate(bar))
        yield "the corpus", iter(lambda: "".join(itertools.islice(lines, _SENTENCES_AT_ONCE)), "")


def whole_lines(chunks: Iterable[str]) -> Iterator[list[str]]:
    unfinished: list[str] = []
    for chunk in chunks:
        *lines, last = chunk.replace("\r", "\n").split("\n")
        if lines:
            yield ["".join([*unfinished, lines[0]]), *lines[1:]]
            unfinished = []
        unfinished.append(last)
    yield ["".join(unfinished)]


def _as_tokens(name: str, chunks: Iterable[str], vocabulary: Vocabulary) -> Iterator[bytes]:
    words, total, unknown = TokenWords(vocabulary), 0, 0
    for lines in whole_lines(chunks):
        try:
            text = "\n".join([*words.spell_out(lines), ""]).encode()
        except ValueError as error:
            # The message starts with a text's number in this chunk, which would mislead.
            raise ValueError(str(error).partition(", ")[2]) from None
        total, unknown = total + text.count(b" ") + len(lines), unknown + text.count(b"<unk>")
        yield text
    if unknown > _MOST_UNKNOWN * total:
        arguments.warn(
            f"{unknown / total:.0%} of the tokens of {name} are unknown to the vocabulary. Remove "
            "what it cannot spell, such as punctuation, from the corpus."
        )


def estimate_tables(
    source: Any,
    order: int,
    unit: str,
    vocabulary: Vocabulary | None,
    prune: Sequence[int] | None,
    progress: bool | None,
    allocate: tables.Allocate,
) -> Any:
    arguments.check_choice("unit", unit, native.UNITS[1:])
    if (unit == "token") != (vocabulary is not None):
        raise ValueError("unit='token' needs a vocabulary, and no other unit takes one")
    vocabulary = None if vocabulary is None else Vocabulary._of(vocabulary)
    limits = np.array(_pruning_limits(order, prune), np.uint64)
    stored = b"" if vocabulary is None else json.dumps(vocabulary.get_config()).encode()
    estimator = native.library().TfCtcPrivateNewEstimator(limits, native.UNITS.index(unit), stored)
    with text_of(source, progress) as (name, chunks), files.naming(name):
        text = (
            map(str.encode, chunks) if vocabulary is None else _as_tokens(name, chunks, vocabulary)
        )
        return tables.build(estimator, text, allocate)
