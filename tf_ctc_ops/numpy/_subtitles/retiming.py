"""Gives the cues of a subtitle file new times.

A cue that was heard takes the time of its speech, as far as that agrees with the drift of the whole
file. Any other cue follows the drift, and keeps its length.
"""

import bisect
import dataclasses
import itertools
import math
from collections.abc import Sequence

import numpy as np

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._subtitles import drift, markup
from tf_ctc_ops.numpy._subtitles.cues import CHARACTERS_PER_SECOND, Cue, settle
from tf_ctc_ops.numpy._subtitles.timed_words import Sentence, TimedWord

# The probability that a cue was heard in a wrong place starts here, and falls by e for this many
# of its letters that the model heard.
_MOST_ASTRAY, _LETTERS_PER_NAT = 0.3, 4
# The probability that its start is precise rises over this range with its first word's confidence.
_PRECISE_SHARES = 0.6, 0.95
_CLEARLY_PRECISE = 0.9
# Cues between two anchors may cut this many seconds into them before they are moved.
_SLACK = 0.4
_FAR = 1e6


@dataclasses.dataclass
class _Retimed:
    old: Cue
    new: Cue
    heard: Cue | None = None
    astray: float = 0
    precise: float = 0
    is_anchored: bool = False


def _as_heard(old: Cue, words: Sequence[TimedWord]) -> _Retimed:
    """Words that were not heard at either end get the time that it takes to read them."""
    cue = _Retimed(old, dataclasses.replace(old))
    if spoken := [i for i, word in enumerate(words) if word.is_spoken]:
        before, after = (
            sum(len(x.text) for x in part if x.is_speech) / CHARACTERS_PER_SECOND
            for part in (words[: spoken[0]], words[spoken[-1] + 1 :])
        )
        first, last = words[spoken[0]], words[spoken[-1]]
        cue.heard = Cue(old.text, first.start - before, last.end + after)
        # By its bytes, a Chinese character counts as three letters.
        letters = sum(len(x.text.encode()) * x.confidence for x in words)
        cue.astray = _MOST_ASTRAY * math.exp(-letters / _LETTERS_PER_NAT)
        cue.precise = float(np.interp(first.confidence * (not before), (0, 1), _PRECISE_SHARES))
    return cue


def _runs(cues: Sequence[_Retimed]) -> list[Sequence[_Retimed]]:
    """Each run goes from one anchored cue to the next, and includes both."""
    places = [i for i, cue in enumerate(cues) if cue.is_anchored]
    return [cues[first : last + 1] for first, last in itertools.pairwise(places)]


def _follow(run: Sequence[_Retimed], scale: float, offsets: Sequence[float]) -> None:
    """If the offsets at the run's ends differ, the widest gap is the cut."""
    gaps = [later.old.start - earlier.old.end for earlier, later in itertools.pairwise(run)]
    cut = gaps.index(max(gaps))
    for i, cue in enumerate(run[1:-1]):
        cue.new.start = scale * cue.old.start + offsets[i >= cut]
        cue.new.end = cue.new.start + scale * (cue.old.end - cue.old.start)


def _keep_between(run: Sequence[_Retimed]) -> None:
    """Moves the cues between two anchors, if they would overtake either or have too little time."""
    before, *inner, after = run
    if not inner:
        return
    first, last = inner[0], inner[-1]
    low = before.new.start + min(
        first.old.start - before.old.start, before.new.end - before.new.start
    )
    high = after.new.start - min(after.old.start - last.old.start, last.new.end - last.new.start)
    if low - _SLACK <= first.new.start and last.new.start <= high + _SLACK:
        return
    starts = [cue.new.start for cue in inner]
    span = max(starts) - min(starts)
    if high - low >= span:
        moved = np.add(starts, max(low - min(starts), 0) + min(high - max(starts), 0))
    else:
        ends = [x.old.start for x in (before, after)], [x.new.start for x in (before, after)]
        moved = np.interp([cue.old.start for cue in inner], *ends)
    for cue, start in zip(inner, moved.tolist(), strict=True):
        cue.new.start, cue.new.end = start, cue.new.end + start - cue.new.start


def _move(cues: Sequence[_Retimed], with_speech: int) -> None:
    """The cues are in the order of their old times."""
    heard = [(x, x.heard) for x in cues if x.heard]
    if not heard:
        return
    facts = np.transpose([(x.old.start, y.start, x.astray, x.precise) for x, y in heard])
    found, offsets = drift.fit(drift.Anchors(*facts), with_speech), []
    for (cue, speech), offset, is_precise in zip(
        heard, found.offsets, found.is_precise, strict=True
    ):
        if is_precise:
            cue.new, cue.is_anchored = speech, True
            offsets.append(float(offset))
    # Two distant cues stand for the anchors that the file lacks at its ends.
    offsets, ends = [offsets[0], *offsets, offsets[-1]] if offsets else [0, 0], []
    for time, offset in ((-_FAR, offsets[0]), (cues[-1].old.end + _FAR, offsets[-1])):
        moved = found.scale * time + offset
        ends.append(_Retimed(Cue("", time, time), Cue("", moved, moved), is_anchored=True))
    cues = [ends[0], *cues, ends[1]]
    for run, pair in zip(_runs(cues), itertools.pairwise(offsets), strict=True):
        _follow(run, found.scale, pair)
    # A cue that was heard clearly may be the only one that is misplaced, if it overtakes no other.
    for before, cue, after in zip(cues, cues[1:], cues[2:], strict=False):
        is_clear = cue.astray < drift.MISPLACED_SHARE and cue.precise > _CLEARLY_PRECISE
        if cue.heard and is_clear and before.new.start < cue.heard.start < after.new.start:
            cue.new, cue.is_anchored = cue.heard, True
    for run in _runs(cues):
        _keep_between(run)


def cues_of(sentences: Sequence[Sentence], min_seconds: float) -> tuple[list[Cue], bool]:
    """Also says whether any cue was anchored. If not, all have their old times."""
    cues = [
        _as_heard(
            Cue(markup.plain("\n".join(files.split_lines(x.cue.text))), *x.cue.times()), x.words
        )
        for x in sentences
        if x.cue
    ]
    in_order = sorted(cues, key=lambda x: x.old.start)
    _move(in_order, sum(any(word.is_speech for word in x.words) for x in sentences if x.cue))
    if not any(x.is_anchored for x in cues):
        return [x.old for x in cues], False
    # A cue must have gone when the first one comes that it did not overlap before.
    old_starts = [x.old.start for x in in_order]
    successors = [
        max(bisect.bisect_left(old_starts, x.old.end), i) for i, x in enumerate(in_order, 1)
    ]
    lengthened = [x.is_anchored for x in in_order]
    settle([x.new for x in in_order], min_seconds, successors=successors, lengthened=lengthened)
    return [x.new for x in cues], True
