"""Reads an `Aligner`'s or a `Decoder`'s result as words that know their place in a sentence."""

import dataclasses
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_ctc_ops._base import native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._results import AlignedTranscript, Span, Transcript


@dataclasses.dataclass
class TimedWord:
    text: str
    start: int  # This is -1 if the word was not spoken.
    end: int
    confidence: float
    follows_space: bool = True
    ends_sentence: bool = False


def _written_words(text: str, is_one_sentence: bool) -> Iterator[TimedWord]:
    """Cuts a text as the aligner does. The words have no times yet."""
    facts = native.library().TfCtcPrivateFindWords(text.encode(), is_one_sentence)
    letters, end = "".join(text.split()).encode(), 0
    for size, follows_space, ends_sentence in struct.iter_unpack("3I", facts):
        end += size
        yield TimedWord(
            letters[end - size : end].decode(), -1, -1, 0, bool(follows_space), bool(ends_sentence)
        )


def _aligned_words(out: AlignedTranscript) -> list[TimedWord]:
    words = [word for sentence in out.sentences for word in _written_words(sentence.text, True)]
    for word, span in zip(words, out.words, strict=True):
        word.confidence = span.confidence
        if span.start is not None:
            word.start, word.end = span.start, span.end
    return words


def _share_out(span: Span, pieces: list[TimedWord], token_frames: Array) -> None:
    """Times the pieces of a decoder's word, which in Chinese may be a whole recording long.

    The word's tokens are shared out evenly, which is exact where each token is one character.
    """
    times = [(span.start, span.end)]
    if len(pieces) > 1:
        first, last = np.searchsorted(token_frames[0], [span.start, span.end])
        sizes = np.cumsum([0, *(len(piece.text) for piece in pieces)])
        edges = sizes * (last - first) / sizes[-1] + first
        starts = token_frames[0, np.floor(edges[:-1]).astype(int)]
        ends = token_frames[1, np.ceil(edges[1:]).astype(int) - 1]
        times = list(zip(starts.tolist(), ends.tolist(), strict=True))
    for piece, (start, end) in zip(pieces, times, strict=False):
        piece.start, piece.end, piece.confidence = start, end, span.confidence


def _decoded_words(out: Transcript) -> list[TimedWord]:
    token_frames = np.array([[x.start for x in out.tokens], [x.end for x in out.tokens]])
    words, end = list(_written_words(out.text, False)), 0
    for span in out.words:
        start, missing = end, len("".join(span.text.split()))
        while missing > 0:
            missing, end = missing - len(words[end].text), end + 1
        _share_out(span, words[start:end], token_frames)
    return words


def words_of(out: Any) -> list[TimedWord]:
    if isinstance(out, AlignedTranscript):
        return _aligned_words(out)
    if isinstance(out, Transcript):
        return _decoded_words(out)
    raise TypeError(f"out must be the result of an Aligner or a Decoder, not {type(out).__name__}")


def rows_of(out: Any) -> list[Any]:
    """Takes a result of either side, or a list of plain ones."""
    return (
        out.to_list()
        if hasattr(out, "to_list")
        else list(out)
        if isinstance(out, (list, tuple))
        else [out]
    )
