"""Cuts an aligned recording into clips to train on, and checks each against its text."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._aligner.aligner import Aligner
from tf_ctc_ops.numpy._results import AlignedTranscript
from tf_ctc_ops.numpy._subtitles import other_formats
from tf_ctc_ops.numpy._subtitles.timed_words import TimedWord, sentences_in_frames, text_of

# benchmarks/clips.py shows what this keeps.
MIN_CONFIDENCE = 0.3
# Sentences are cut apart at a pause of this many seconds, and a clip keeps this much
# of the silence on either side.
_PAUSE_SECONDS, _MARGIN_SECONDS = 0.2, 0.25


class Clip(NamedTuple):
    text: str
    start: float
    end: float
    confidence: float
    fault: str = ""  # What rules it out, whatever the threshold is.

    def reason_to_drop(self, min_confidence: float) -> str:
        is_doubtful = self.confidence < min_confidence
        return self.fault or "it does not agree with its text" * is_doubtful


def confidence_of(aligner: Aligner, logits: Array, text: str) -> float:
    """That of the text as one sentence, or 0 if the frames have other speech too."""
    out = aligner(logits, [text])
    return 0 if out.extra else out.sentences[0].confidence


class _Unit(NamedTuple):
    """A spoken word, with the words beside it that were not found."""

    words: list[TimedWord]
    start: float
    end: float
    ends_sentence: bool
    turn: int  # How often the speaker has changed before it.


def _turns(out: AlignedTranscript) -> Iterator[tuple[int, list[TimedWord]]]:
    """Gives each sentence's words without its asides, cut wherever the speaker changes."""
    names, name, turn = iter(other_formats.speakers(out._source or "")), "", 0
    for sentence in sentences_in_frames(out):
        if sentence.cue:
            before, name = name, next(names, "")
            turn += name != before
        words: list[TimedWord] = []
        for word in sentence.words:
            if word.starts_turn:
                yield turn, words
                turn, words = turn + 1, []
            words += [word] * (not word.is_aside)
        yield turn, words


def _units(out: AlignedTranscript) -> Iterator[_Unit]:
    for turn, words in _turns(out):
        spoken = [i for i, word in enumerate(words) if word.is_spoken]
        for i, begin, end in zip(spoken, [0, *spoken[1:]], [*spoken[1:], None], strict=False):
            yield _Unit(words[begin:end], words[i].start, words[i].end, end is None, turn)


def _split(units: Sequence[_Unit], most_frames: float) -> Iterator[Sequence[_Unit]]:
    """Cuts at the longest pause, as near to the middle as ties allow, until each part fits."""
    pending = [units]
    while pending:
        part = pending.pop()
        if len(part) == 1 or part[-1].end - part[0].start <= most_frames:
            yield part
            continue
        # Cuts near the ends would leave scraps, and make this quadratic.
        places = range(max(len(part) // 8, 1), len(part) - len(part) // 8)
        cut = max(places, key=lambda i: (part[i].start - part[i - 1].end, -abs(2 * i - len(part))))
        pending += [part[cut:], part[:cut]]


def clips_of(
    aligner: Aligner, logits: Array, out: AlignedTranscript, rate: float, max_seconds: float
) -> list[Clip]:
    """`out` is the aligner's result for the logits, which have `rate` frames a second."""
    units, groups = list(_units(out)), [0]
    # These are all the frames at which speech starts and ends, also outside the text.
    extra_starts, extra_ends = [x.start for x in out.extra], [x.end for x in out.extra]
    starts = sorted([*(x.start for x in units), *extra_starts, math.inf])
    ends = sorted([-math.inf, *(x.end for x in units), *extra_ends])
    for i, (unit, following) in enumerate(itertools.pairwise(units), 1):
        has_pause = following.start - unit.end >= _PAUSE_SECONDS * rate
        if (unit.ends_sentence and has_pause) or unit.turn != following.turn:
            groups.append(i)
    margin, clips = min(_MARGIN_SECONDS, max_seconds / 8) * rate, []
    for begin, end in itertools.pairwise([*groups, len(units)]) if units else ():
        for part in _split(units[begin:end], max_seconds * rate - 2 * margin):
            first, last = part[0].start, part[-1].end
            # Extra speech right beside a sentence may be a word that its text lacks.
            reach = _PAUSE_SECONDS * rate
            is_whole = not any(
                bisect.bisect_right(edges, at + reach) > bisect.bisect_left(edges, at - reach)
                for edges, at in ((extra_ends, first), (extra_starts, last))
            )
            first = max(first - margin, (first + ends[bisect.bisect_right(ends, first) - 1]) / 2, 0)
            last = min(
                last + margin, (last + starts[bisect.bisect_left(starts, last)]) / 2, len(logits)
            )
            text = text_of([word for unit in part for word in unit.words])
            frames = logits[math.floor(first) : math.ceil(last)]
            if last - first > max_seconds * rate:
                confidence, fault = 0.0, "it is one word, and longer than the limit"
            elif not is_whole:
                confidence, fault = 0.0, "other speech touches it"
            else:
                confidence, fault = confidence_of(aligner, frames, text), ""
            clips.append(Clip(text, first / rate, last / rate, confidence, fault))
    return clips
