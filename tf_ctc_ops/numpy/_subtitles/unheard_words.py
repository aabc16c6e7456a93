"""Gives times to the words of a spoken sentence that the model did not hear, so that they show."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from tf_ctc_ops.numpy._subtitles.cues import CHARACTERS_PER_SECOND
from tf_ctc_ops.numpy._subtitles.timed_words import Sentence, TimedWord

# A text without stops may have a whole unread passage inside one sentence. Words are taken for
# that if they are longer than a cue, and than all that could be said in the gap that they have.
_CUE_CHARACTERS, _FASTEST_SPEECH = 84, 30


def _place(words: Sequence[TimedWord], low: float, high: float, stays_early: bool) -> None:
    """Lays the words out at the start or the end of the time from `low` to `high`."""
    sizes = [0, *itertools.accumulate(len(x.text) + 1 for x in words)]
    if not words or sizes[-1] > _CUE_CHARACTERS + _FASTEST_SPEECH * (high - low):
        return
    seconds = min(sizes[-1] / CHARACTERS_PER_SECOND, high - low)
    start = low if stays_early else high - seconds
    for word, edges in zip(words, itertools.pairwise(sizes), strict=True):
        word.start, word.end = (start + seconds * x / sizes[-1] for x in edges)


def with_unheard_words(sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that are given do not change."""
    copies = [x._replace(words=list(map(dataclasses.replace, x.words))) for x in sentences]
    spoken = [words for x in copies if (words := [y for y in x.words if y.is_spoken])]
    # Two sentences share the gap between them.
    middles = ((a[-1].end + b[0].start) / 2 for a, b in itertools.pairwise(spoken))
    bounds = itertools.pairwise([0, *middles, math.inf])
    for words in (x.words for x in copies if any(y.is_spoken for y in x.words)):
        low, high = next(bounds)
        places = [-1, *(i for i, x in enumerate(words) if x.is_spoken), len(words)]
        for before, after in itertools.pairwise(places):
            is_first, is_last = before < 0, after == len(words)
            _place(
                [x for x in words[before + 1 : after] if x.is_speech],
                low if is_first else words[before].end,
                high if is_last else words[after].start,
                is_last or (not is_first and words[before].text[-1].isalnum()),
            )
    return copies
