"""Reads an `Aligner`'s or a `Decoder`'s result as sentences of words with times in seconds."""

import bisect
import dataclasses
import itertools
import math
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tf_ctc_ops._base import native
from tf_ctc_ops.numpy._results import AlignedTranscript, Span, Token, Transcript
from tf_ctc_ops.numpy._subtitles import markup

# CTC's frames start after a word does, and end before it. So two words share a gap of up to this
# many seconds, and any other edge moves outward by the padding.
SHARED_GAP_SECONDS, PADDING_SECONDS = 0.2, 0.04
PAUSE_SECONDS = 1.0  # A longer pause always ends a cue.
_STRAY_LETTERS = 3  # Stray words have at most this many different letters, on average.

# These are the kinds of Annotation in cc/transcript/annotations.h.
_TAG, _LABEL, _MARKUP, _STAMP = range(4)
CUE_TIME = r"(?:\d+:)+\d+(?:[.,]\d+)?"
_TIME = r"\d+:\d\d(?:[:.,]\d+)*"
# Subtitles do not show a cue's number, or the time in a label or a tag.
_NUMBER_OR_TIME = re.compile(rf"^\d+$|\s*(\({_TIME}\)|\[{_TIME}\]|{_TIME})")
# Besides a label, these mark a change of speaker: WebVTT's voices, the arrows of captions, and a
# dash that starts a line.
_TURN_MARK = re.compile(rb"<v[ .]|>>|&gt;&gt;|^(<\w+>)?(-|\xe2\x80[\x93\x94])", re.MULTILINE)
_TIMING_LINE = re.compile(rb"\d.*-->|[\d:]+[.,]\d+(,|.*->)")


@dataclasses.dataclass
class TimedWord:
    """A word that was not spoken, such as a speaker's whole label, has times of -1."""

    text: str
    start: float = -1
    end: float = -1
    confidence: float = 0
    follows_space: bool = True
    is_aside: bool = False
    starts_turn: bool = False  # Whether the text marks a change of speaker right before it.
    is_stray: bool = False  # See `_stray_words`.
    tokens: Sequence["TimedWord"] = ()

    @property
    def is_spoken(self) -> bool:
        return self.start >= 0

    @property
    def is_speech(self) -> bool:
        """Whether it is there to be spoken, unlike punctuation or an aside."""
        return not self.is_aside and any(map(str.isalnum, self.text))


class CueText(NamedTuple):
    """The parts of a cue in a subtitle file."""

    name: str
    timing_line: str
    text: str

    def times(self) -> list[float]:
        """Its start and its end, in seconds."""
        times = re.findall(CUE_TIME, self.timing_line)[:2]
        parts = (time.replace(",", ".").split(":")[:3] for time in times)
        return [sum(float(x) * 60**i for i, x in enumerate(reversed(part))) for part in parts]


class Sentence(NamedTuple):
    text: str  # As it was written.
    words: list[TimedWord]
    cue: CueText | None = None


class _Annotation(NamedTuple):
    begin: int
    end: int
    kind: int


def text_of(words: Sequence[TimedWord]) -> str:
    return "".join(" " * word.follows_space + word.text for word in words).lstrip(" ")


def _as_cue(text: bytes, annotations: Sequence[_Annotation]) -> CueText | None:
    for begin, end, kind in annotations[:2]:
        line, rest = text[begin:end], text[end:].lstrip(b" \t")
        if kind == _STAMP and _TIMING_LINE.match(line) and rest[:1] in b"\r\n":
            name, payload = (
                text[:begin].decode().strip().lstrip("\ufeff"),
                rest.decode().strip("\r\n"),
            )
            return CueText(name, line.decode(), payload)
    return None


def _annotations(text: bytes, is_block: bool) -> list[_Annotation]:
    """A block of a subtitle file is read under a header, since alone it could pass for prose."""
    header = b"WEBVTT\n\n" * is_block
    found = struct.iter_unpack("3I", native.library().TfCtcPrivateFindAnnotations(header + text))
    shift = len(header)
    return [_Annotation(a - shift, b - shift, kind) for a, b, kind in found if a >= shift]


def _aligned_sentence(written: str, spans: Iterator[Span], is_block: bool) -> Sentence:
    text = written.encode()
    annotations = _annotations(text, is_block)
    cue, ends = _as_cue(text, annotations) if is_block else None, [x.end for x in annotations]
    hidden = (_STAMP, _MARKUP) if cue else (_STAMP,)
    turns = [x.begin for x in annotations if x.kind == _LABEL]
    turns = sorted([*turns, *(x.start() for x in _TURN_MARK.finditer(text))], reverse=True)
    words: list[TimedWord] = []
    end, last_aside, follows_space = 0, None, True
    size = len(written.rstrip().encode())
    while end < size:
        span = next(spans)
        begin = text.index(span.text.encode(), end)
        follows_space |= begin > end
        end, shown, bare, at = begin + len(span.text.encode()), b"", b"", begin
        first = bisect.bisect_right(ends, begin)
        inside = annotations[first : bisect.bisect_left(ends, end) + 1]
        inside = [x for x in inside if x.begin < end]
        for x in inside:
            bare += text[at : x.begin]
            shown += text[at : x.begin if x.kind in hidden else min(x.end, end)]
            at = x.end
        shown, bare = shown + text[at:end], bare + text[at:end]
        if not shown:
            continue
        word = TimedWord(
            markup.unescaped(shown.decode()) if cue else shown.decode(), follows_space=follows_space
        )
        follows_space = False
        while turns and turns[-1] < end:
            word.starts_turn = True
            turns.pop()
        asides = [x for x in inside if x.kind not in hidden]
        if span.start is not None:
            word.start, word.end, word.confidence = span.start, span.end, span.confidence
        elif asides and not any(map(str.isalnum, bare.decode())):
            word.is_aside = True
            if words and words[-1].is_aside and asides[0] == last_aside:
                word.starts_turn |= words[-1].starts_turn
                word.text, word.follows_space = (
                    text_of([words[-1], word]),
                    words.pop().follows_space,
                )
            last_aside = asides[-1]
        words.append(word)
    for word in words:
        word.text = _NUMBER_OR_TIME.sub("", word.text) if word.is_aside else word.text
    return Sentence(written, [x for x in words if x.text], cue)


def _share_out(span: Span, pieces: list[TimedWord], tokens: Sequence[Token]) -> None:
    """Times the pieces of a decoder's word, which in Chinese may be a whole recording long.

    The word's tokens are shared out evenly, which is exact where each token is one character.
    """
    sizes = [0, *itertools.accumulate(len(piece.text) for piece in pieces)]
    for piece, (before, after) in zip(pieces, itertools.pairwise(sizes), strict=True):
        own = list(tokens[before * len(tokens) // sizes[-1] : -(-after * len(tokens) // sizes[-1])])
        # A model may write a mark long after its word.
        marks = re.findall(r"\W*", piece.text[::-1])[0]
        while len(own) > 1 and own[-1].text[-1] in marks:
            own.pop()
        piece.start, piece.end = (own[0].start, own[-1].end) if own else (span.start, span.end)
        piece.confidence = span.confidence


def _stray_words(words: Sequence[Span], frames_per_second: float) -> Iterator[Span]:
    """In music and noise, a model writes a few letters between pauses.

    It doubts them, or they come more slowly than anyone speaks.
    """
    runs: list[list[Span]] = []
    for word in words:
        if not runs or word.start - runs[-1][-1].end > PAUSE_SECONDS * frames_per_second:
            runs.append([])
        runs[-1].append(word)
    for run in runs:
        letters = [len(set(word.text)) for word in run]
        right = sum(count * word.confidence for count, word in zip(letters, run, strict=True))
        steps = sum(len(word.text) for word in run) - 1
        is_slow = run[-1].end - run[0].start >= PAUSE_SECONDS * frames_per_second * steps > 0
        if sum(letters) <= _STRAY_LETTERS * len(run) and (is_slow or right < sum(letters) / 2):
            yield from run


def _decoded_sentences(out: Transcript, frames_per_second: float) -> list[Sentence]:
    letters, end = "".join(out.text.split()).encode(), 0
    words, sentence_ends = [], [0]
    facts = native.library().TfCtcPrivateFindWords(out.text.encode())
    for size, ends_sentence in struct.iter_unpack("2I", facts):
        words.append(TimedWord(letters[end : (end := end + size)].decode(), follows_space=False))
        sentence_ends += [len(words)] * ends_sentence
    starts, remaining = [token.start for token in out.tokens], iter(words)
    strays = set(_stray_words(out.words, frames_per_second))
    for span in out.words:
        pieces: list[TimedWord] = []
        for part in span.text.split():
            first, missing = len(pieces), len(part)
            while missing > 0:
                pieces.append(next(remaining))
                missing -= len(pieces[-1].text)
            pieces[first].follows_space = True
        first, last = (bisect.bisect_left(starts, x) for x in (span.start, span.end))
        _share_out(span, pieces, out.tokens[first:last])
        for piece in pieces:
            piece.is_stray = span in strays
    parts = (words[begin:end] for begin, end in itertools.pairwise(sentence_ends))
    return [Sentence(text_of(part), part) for part in parts]


def sentences_in_frames(out: AlignedTranscript) -> list[Sentence]:
    spans, texts = iter(out.words), [sentence.text for sentence in out.sentences]
    has_cues = bool(native.library().TfCtcPrivateHasCues("\n\n".join(texts).encode()))
    return [_aligned_sentence(text, spans, has_cues) for text in texts]


def _timed_tokens(
    tokens: Sequence[Token], start: float, end: float, rate: float
) -> list[TimedWord]:
    """A word's tokens fill its time. Each lasts until the next one starts."""
    edges = [start, *(token.start / rate for token in tokens[1:]), end]
    return [
        TimedWord(token.text, round(a, 9), round(b, 9), token.confidence)
        for token, (a, b) in zip(tokens, itertools.pairwise(edges), strict=False)
    ]


def sentences_of(out: Any, frames_per_second: float, with_tokens: bool = False) -> list[Sentence]:
    """The spoken words are in order, have some length, and do not overlap."""
    if isinstance(out, AlignedTranscript):
        sentences = sentences_in_frames(out)
    elif isinstance(out, Transcript):
        sentences = _decoded_sentences(out, frames_per_second)
    else:
        raise TypeError(
            f"out must be the result of an Aligner or a Decoder, not {type(out).__name__}"
        )
    token_starts = [token.start for token in out.tokens] if with_tokens else []
    groups: list[list[TimedWord]] = []
    for word in (x for sentence in sentences for x in sentence.words if x.is_spoken):
        # Words share their frames if one token spells them all.
        if not groups or word.start >= groups[-1][-1].end:
            groups.append([])
        groups[-1].append(word)
    edges = [(x[0].start / frames_per_second, x[-1].end / frames_per_second) for x in groups]
    gaps = [math.inf, *(b[0] - a[1] for a, b in itertools.pairwise(edges)), math.inf]
    margins = [x / 2 if x <= SHARED_GAP_SECONDS + 1e-9 else PADDING_SECONDS for x in gaps]
    for i, (group, (start, end)) in enumerate(zip(groups, edges, strict=True)):
        start, end = max(start - margins[i], 0), end + margins[i + 1]
        if with_tokens:
            first, last = (
                bisect.bisect_left(token_starts, x) for x in (group[0].start, group[-1].end)
            )
            group[0].tokens = _timed_tokens(out.tokens[first:last], start, end, frames_per_second)
        for k, word in enumerate(group):
            word.start, word.end = (
                round(start + (end - start) * x / len(group), 9) for x in (k, k + 1)
            )
    return sentences


def has_bad_frames(out: Any) -> bool:
    if isinstance(out, Transcript):
        return math.isnan(out.score)
    return any(math.isnan(span.confidence) for span in out.sentences)


def rows_of(out: Any) -> list[Any]:
    """Takes a result of either side, or a list of plain ones."""
    if hasattr(out, "to_list"):
        return out.to_list()
    return list(out) if isinstance(out, (list, tuple)) else [out]
