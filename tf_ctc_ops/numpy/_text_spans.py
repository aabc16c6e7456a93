"""Finds the frames and the confidence of any part of a decoded text."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

# Even a token that the model is sure of bears a little of the doubt about its word.
_LEAST_SURPRISE = 1e-3


def _byte_ranges(spellings: Sequence[bytes], text: bytes) -> list[tuple[int, int]] | None:
    """Where each token stands in the text, or None if the tokens do not spell it."""
    ranges, written = [], bytearray()
    for spelling in spellings:
        start = len(written)
        for byte in spelling:
            if byte != ord(" ") or bytes(written[-1:]) not in (b"", b" "):
                written.append(byte)
        ranges.append((start, len(written)))
    return ranges if written.rstrip(b" ") == text else None


def _parts(out: Any, first: int, last: int) -> Iterator[tuple[int, int, float]]:
    """The start, end and confidence of what each word has between two bytes of the text."""
    ranges = _byte_ranges(out._spellings, out.text.encode())
    ends = itertools.accumulate(len(word.text.encode()) + 1 for word in out.words)
    for word, end in zip(out.words, ends, strict=True):
        word_first, word_last = end - 1 - len(word.text.encode()), end - 1
        low, high = max(first, word_first), min(last, word_last)
        if low >= high:
            continue
        if ranges is None or (low, high) == (word_first, word_last):
            yield word.start, word.end, word.confidence
            continue
        whole, part = (
            [x for x, (a, b) in zip(out.tokens, ranges, strict=True) if max(a, i) < min(b, j)]
            for i, j in ((word_first, word_last), (low, high))
        )
        surprises = [
            sum(_LEAST_SURPRISE - math.log(max(x.confidence, 1e-30)) for x in tokens)
            for tokens in (part, whole)
        ]
        yield part[0].start, part[-1].end, word.confidence ** (surprises[0] / surprises[1])


def span_of(out: Any, start: int | None, end: int | None) -> tuple[str, int, int, float]:
    """`out` is a `Transcript`. The less sure a token is, the more of its word's doubt it bears."""
    start, end, _ = slice(start, end).indices(len(out.text))
    text, first = out.text[start:end], len(out.text[:start].encode())
    parts = list(_parts(out, first, first + len(text.encode())))
    if not parts:
        raise ValueError(f"text[{start}:{end}] is {text!r}, which has no frames")
    return text, parts[0][0], parts[-1][1], math.prod(confidence for *_, confidence in parts)
