"""Reads an `Aligner`'s or a `Decoder`'s result as plain Python words with times."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_ctc_ops._modules.aligner import AlignedText
from tf_ctc_ops._modules.transcripts import Transcripts

# These are the scripts without spaces, as in cc/unicode/utf8.h.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\U00020000-\U0003ffff"
_BETWEEN_UNSPACED = re.compile(rf"(?<=.)(?=[{_UNSPACED}])(?=\w)")
_SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f]\W*$")


@dataclasses.dataclass
class TimedWord:
    text: str
    start: int  # This is -1 if the word was not spoken.
    end: int
    confidence: float
    follows_space: bool = True
    ends_sentence: bool = False


def _columns(out: Any, index: Any, *names: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(getattr(out, name)[index].numpy().tolist() for name in names), strict=True)


def _words(out: Any, index: Any) -> list[TimedWord]:
    columns = _columns(out, index, "words", "word_start", "word_end", "word_confidence")
    return [TimedWord(text.decode(), *numbers) for text, *numbers in columns]


def aligned_row(out: AlignedText, row: int) -> list[TimedWord]:
    words, count = _words(out, row), 0
    for sentence in out.sentences[row].numpy():
        # The words of a sentence are its chunks between white space, or pieces of those.
        for chunk in sentence.decode().split():
            used = 0
            while used < len(chunk):
                words[count].follows_space = used == 0
                used += len(words[count].text)
                count += 1
        if count:
            words[count - 1].ends_sentence = True
    return words


def _characters_of(word: TimedWord, token_frames: Any) -> list[TimedWord]:
    """Cuts up a decoder's word of a script without spaces, which may be a whole recording long.

    The word's tokens are shared out evenly, which is exact where each token is one character.
    """
    pieces = _BETWEEN_UNSPACED.split(word.text)
    if len(pieces) == 1:
        return [word]
    first, last = np.searchsorted(token_frames[:, 0], [word.start, word.end])
    edges = np.cumsum([0, *map(len, pieces)]) * (last - first) / len(word.text) + first
    starts = token_frames[np.floor(edges[:-1]).astype(int), 0]
    ends = token_frames[np.ceil(edges[1:]).astype(int) - 1, 1]
    return [
        TimedWord(piece, int(starts[i]), int(ends[i]), word.confidence, follows_space=i == 0)
        for i, piece in enumerate(pieces)
    ]


def _decoded_row(out: Transcripts, row: int) -> list[TimedWord]:
    token_frames = np.array(list(_columns(out, (row, 0), "token_start", "token_end")))
    words = [x for word in _words(out, (row, 0)) for x in _characters_of(word, token_frames)]
    for word in words:
        word.ends_sentence = bool(_SENTENCE_END.search(word.text[-8:]))
    return words


def rows_of(out: AlignedText | Transcripts) -> list[list[TimedWord]]:
    """Gives each row's words. Of a decoder's texts, it takes the best."""
    if hasattr(out, "sentences"):
        return [aligned_row(out, row) for row in range(out.words.nrows())]
    if hasattr(out, "tokens"):
        return [_decoded_row(out, row) for row in range(out.words.nrows())]
    raise TypeError(f"out must be the result of an Aligner or a Decoder, not {type(out).__name__}")
