"""What decoders and aligners return as plain Python values, and how native results become those."""

import ctypes
import dataclasses
import functools
import itertools
import math
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tf_ctc_ops._base import native
from tf_ctc_ops.numpy import _text_spans

# These are tf_ctc_span, tf_ctc_transcript, tf_ctc_alignment and tf_ctc_spans.
_SPAN = struct.Struct("@PNiifi")
_TRANSCRIPT = struct.Struct("@PNffffiPNPN")
_ALIGNMENT = struct.Struct("@PNPNPN")
_SPANS = struct.Struct("@PN")


class Span(NamedTuple):
    """A word, a sentence or extra speech, in frames. What was not spoken has times of None."""

    text: str
    start: Any
    end: Any  # This is exclusive.
    confidence: float


class Token(NamedTuple):
    """A class on a transcript's best path. Its text is the vocabulary's token."""

    text: str
    start: int
    end: int
    confidence: float
    id: int


class _MadeWhenRead:
    """A field that may be given as a function, since most callers never read it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> list[Any]:
        if instance is None:
            raise AttributeError(self._name)  # This tells dataclasses that there is no default.
        if callable(value := vars(instance).get(self._name, [])):
            value = vars(instance)[self._name] = value()
        return value

    def __set__(self, instance: Any, value: list[Any] | Callable[[], list[Any]]) -> None:
        vars(instance)[self._name] = value


@dataclasses.dataclass(kw_only=True)
class Transcript:
    """One utterance's best text. docs/text-decoding.md defines the fields.

    Attributes:
        alternatives: the other `top_paths`, best first. There may be fewer than were asked for.
    """

    text: str
    score: float
    acoustic_score: float
    lm_score: float
    confidence: float
    trailing_blanks: int
    words: list[Span]
    tokens: _MadeWhenRead = _MadeWhenRead()
    alternatives: list["Transcript"] = dataclasses.field(default_factory=list)

    # What each token writes. It is no field, and results of release 0.3.0 and before lack it.
    _spellings = _MadeWhenRead()

    def span(self, start: int | None, end: int | None) -> Span:
        """The frames of `text[start:end]`, and the probability that this part is right.

        A token that the range cuts counts whole.
        """
        return Span(*_text_spans.span_of(self, start, end))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"tokens": self.tokens, "_spellings": self._spellings}


@dataclasses.dataclass(kw_only=True)
class AlignedTranscript:
    """Where one text was spoken. docs/alignment.md defines the fields.

    Attributes:
        extra: the stretches of speech that the text lacks. They have no text or confidence.
        tokens: those of the spoken words.
    """

    words: list[Span]
    sentences: list[Span]
    extra: list[Span]
    tokens: list[Token] = dataclasses.field(default_factory=list)
    # If the text was converted before it was aligned, this is the text as it was given.
    _source: str | None = dataclasses.field(default=None, init=False, repr=False, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to release 0.3.0, there were no tokens."""
        vars(self).update({"tokens": []} | state)


def best_of_each_row(paths: Sequence[Transcript], top_paths: int) -> list[Transcript]:
    for first in range(0, len(paths), top_paths):
        others = paths[first + 1 : first + top_paths]
        paths[first].alternatives = [x for x in others if x.score > -math.inf]
    return list(paths[::top_paths])


def aligned_spans(rows: Iterable[tuple[Any, ...]]) -> list[Span]:
    return [
        Span(text.decode(), None if start < 0 else start, None if start < 0 else end, confidence)
        for text, start, end, confidence in rows
    ]


def _records(layout: struct.Struct, address: int, count: int) -> Any:
    return layout.iter_unpack(ctypes.string_at(address, count * layout.size))


def _tokens_of(spans: bytes, names: Sequence[str]) -> list[Token]:
    return [Token(names[x[5]], *x[2:]) for x in _SPAN.iter_unpack(spans)]


def _spellings_of(spans: bytes, spellings: Sequence[bytes]) -> list[bytes]:
    return [spellings[x[5]] for x in _SPAN.iter_unpack(spans)]


def _words_of(text: str, address: int, count: int) -> list[Span]:
    """A short request spends a tenth of its time here, so no Python code runs for each word."""
    numbers = _times_of_spans(count).unpack(ctypes.string_at(address, count * _SPAN.size))
    fields = zip(text.split(" "), numbers[::3], numbers[1::3], numbers[2::3], strict=False)
    return list(map(tuple.__new__, itertools.repeat(Span), fields))


@functools.lru_cache(128)
def _times_of_spans(count: int) -> struct.Struct:
    """Reads the start, the end and the confidence of each."""
    return struct.Struct(f"{struct.calcsize('PN')}xiif4x" * count)


def read_transcripts(
    result: native.Handle, rows: int, top_paths: int, vocabulary: Any
) -> list[Transcript]:
    paths, first = [], native.library().tf_ctc_result_transcripts(result)
    for record in _records(_TRANSCRIPT, first, rows * top_paths):
        address, size, score, acoustic_score, lm_score, confidence, blanks = record[:7]
        words, word_count, tokens, count = record[7:]
        text = ctypes.string_at(address, size).decode()
        spans = ctypes.string_at(tokens, count * _SPAN.size)
        transcript = Transcript(
            text=text,
            score=score,
            acoustic_score=acoustic_score,
            lm_score=lm_score,
            confidence=confidence,
            trailing_blanks=blanks,
            words=_words_of(text, words, word_count),
            tokens=functools.partial(_tokens_of, spans, vocabulary._rules.tokens),
        )
        transcript._spellings = functools.partial(_spellings_of, spans, vocabulary._spellings())
        paths.append(transcript)
    return paths if top_paths == 1 else best_of_each_row(paths, top_paths)


def read_alignments(
    result: native.Handle, rows: int, names: Sequence[str]
) -> list[AlignedTranscript]:
    def spans(address: int, count: int) -> list[Span]:
        records = _records(_SPAN, address, count)
        return aligned_spans((ctypes.string_at(*x[:2]), *x[2:5]) for x in records)

    alignments = _records(_ALIGNMENT, native.library().tf_ctc_result_alignments(result), rows)
    tokens = _records(_SPANS, native.library().tf_ctc_result_aligned_tokens(result), rows)
    return [
        AlignedTranscript(
            words=spans(*x[:2]),
            sentences=spans(*x[2:4]),
            extra=spans(*x[4:]),
            tokens=_tokens_of(ctypes.string_at(address, count * _SPAN.size), names),
        )
        for x, (address, count) in zip(alignments, tokens, strict=True)
    ]


def read_hits(result: native.Handle, rows: int, phrases: Sequence[str]) -> list[list[Span]]:
    lists = _records(_SPANS, native.library().tf_ctc_result_hits(result), rows)
    return [[Span(phrases[x[5]], *x[2:5]) for x in _records(_SPAN, *hits)] for hits in lists]
