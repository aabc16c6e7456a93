"""Cuts sentences into cues and lines, and decides how long each cue stays."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tf_ctc_ops.numpy._subtitles import breaks
from tf_ctc_ops.numpy._subtitles.timed_words import PAUSE_SECONDS, Sentence, TimedWord, text_of

CHARACTERS_PER_SECOND = 17

# These weigh against the costs in breaks.py.
_CUE, _CUT, _LINE_BREAK, _UNEVEN_LINES, _FULL_CUE = 1.0, 1.5, 0.6, 3.0, 1.0
# A cue that goes too soon is worse than one that a further sentence shares.
_FLASH, _SHARED = 12.0, 2.0


class Limits(NamedTuple):
    max_characters: int
    max_seconds: float
    max_lines: int
    min_seconds: float


@dataclasses.dataclass
class Cue:
    text: str  # It is plain, with a line feed between lines.
    start: float
    end: float

    def milliseconds(self) -> tuple[int, int]:
        return round(1000 * self.start), round(1000 * self.end)


def _joined(first: TimedWord, second: TimedWord) -> TimedWord:
    start = first.start if first.is_spoken else second.start
    return dataclasses.replace(
        first, text=text_of([first, second]), start=start, end=max(first.end, second.end)
    )


def shown_words(sentences: Sequence[Sentence], width: int) -> Iterator[list[TimedWord]]:
    """Gives the spoken words of each sentence, with the punctuation and the asides beside them.

    An aside is left out if it does not fit on a line with its word.
    """

    def fits(word: TimedWord) -> bool:
        return breaks.width_of(word.text) <= width

    waiting: list[TimedWord] = []  # These lead up to the next spoken word.
    for sentence in sentences:
        kept: list[TimedWord] = []
        after_spoken = dropped_space = False
        for word in sentence.words:
            if word.is_spoken and not word.is_stray:
                for earlier in reversed(waiting):
                    if fits(longer := _joined(earlier, word)) or not earlier.is_aside:
                        word = longer
                kept.append(
                    dataclasses.replace(word, follows_space=word.follows_space or dropped_space)
                )
                waiting, after_spoken, dropped_space = [], True, False
            elif word.is_speech or word.is_stray:
                waiting, after_spoken = [x for x in waiting if x.is_aside], False
                dropped_space |= word.follows_space
            elif (after_spoken and not waiting and not word.is_aside) or (
                after_spoken
                and not waiting
                and word.text[-1] in ",;"
                and fits(_joined(kept[-1], word))
            ):
                kept[-1] = _joined(kept[-1], word)
            else:
                waiting.append(word)
        for later in waiting if kept else ():
            if fits(longer := _joined(kept[-1], later)):
                kept[-1] = longer
        # The asides of a sentence without speech lead up to the next.
        waiting = [] if kept else [x for x in waiting if x.is_aside][-2:]
        if kept:
            yield kept


def _unbreakable_runs(words: list[TimedWord]) -> list[TimedWord]:
    runs = words[:1]
    for before, word in itertools.pairwise(words):
        runs.append(
            _joined(runs.pop(), word) if breaks.cost_between(before, word) == breaks.NEVER else word
        )
    return runs


class _Layout(NamedTuple):
    """Some words as the lines of one cue."""

    cost: float  # That of the line breaks, and of the squares of the lines' widths.
    line_starts: tuple[int, ...]


class _Cutter:
    """Finds the cheapest cues and lines for all sentences, by dynamic programming."""

    def __init__(self, sentences: Sequence[list[TimedWord]], limits: Limits) -> None:
        self._words = words = [word for sentence in sentences for word in sentence]
        self._costs = [*(x for sentence in sentences for x in breaks.costs_of(sentence)[:-1]), 0]
        self._sentences = [i for i, sentence in enumerate(sentences) for _ in sentence]
        self._limits = limits
        self._edges = [
            0,
            *itertools.accumulate(x.follows_space + breaks.width_of(x.text) for x in words),
        ]

    def _fill(self, begin: int, end: int) -> float:
        """The share of a line that the words take."""
        width = self._edges[end] - self._edges[begin] - self._words[begin].follows_space
        return width / self._limits.max_characters

    def _layouts(self, begin: int) -> dict[int, _Layout]:
        """By each possible end of a cue, its best layout with the fewest lines."""
        words, layouts = self._words, {begin: _Layout(0, ())}
        latest = words[begin].start + self._limits.max_seconds
        for end in range(begin + 1, len(words) + 1):
            last = words[end - 1]
            if end > begin + 1 and (
                last.end > latest or last.start - words[end - 2].end > PAUSE_SECONDS
            ):
                break
            options = []
            for start in range(end - 1, begin - 1, -1):
                if (fill := self._fill(start, end)) > 1 and end > begin + 1:
                    break
                cost, starts = layouts[start]
                cost += _UNEVEN_LINES * fill**2 + _LINE_BREAK * self._costs[start] * bool(starts)
                options.append((len(starts), cost, (*starts, start)))
            if not options or min(options)[0] >= self._limits.max_lines:
                break
            layouts[end] = _Layout(*min(options)[1:])
            if fill > 1 and end == begin + 1:
                break  # A word that is too long for a line gets a cue of its own.
        del layouts[begin]
        return layouts

    def cut(self) -> list[Cue]:
        words, limits = self._words, self._limits
        starts = [*(word.start for word in words), math.inf]
        best: list[tuple[float, tuple[int, ...]]] = [(0, ())] + [(math.inf, ())] * len(words)
        for begin in range(len(words)):
            for end, (cost, line_starts) in self._layouts(begin).items():
                fill = self._fill(begin, end)
                # What is left of the squares is how far the lines differ.
                cost -= _UNEVEN_LINES * fill**2 / len(line_starts)
                cost += _CUE + _CUT * self._costs[end] + _FULL_CUE * (fill / limits.max_lines) ** 2
                cost += _FLASH * (starts[end] - starts[begin] < limits.min_seconds)
                cost += _SHARED * (self._sentences[end - 1] - self._sentences[begin])
                best[end] = min(best[end], (best[begin][0] + cost, line_starts))
        cues, end = [], len(words)
        while end:
            edges = [*best[end][1], end]
            text = "\n".join(text_of(words[a:b]) for a, b in itertools.pairwise(edges))
            cues.append(Cue(text, words[edges[0]].start, words[end - 1].end))
            end = edges[0]
        return cues[::-1]


def settle(
    cues: Sequence[Cue],
    min_seconds: float,
    max_seconds: float = math.inf,
    successors: Sequence[int] | None = None,
    lengthened: Sequence[bool] | None = None,
) -> None:
    """Lengthens cues for reading, and puts them in order on whole milliseconds.

    Each cue ends before its successor starts, which by default is the next one.
    """
    starts: list[Any] = []
    for i, cue in enumerate(cues):
        earliest = starts[-1] + (not successors or successors[i - 1] == i) if starts else 0
        starts.append(max(round(1000 * cue.start), earliest))
    starts.append(math.inf)
    for i, (cue, start) in enumerate(zip(cues, starts, strict=False)):
        length = max(len(cue.text), breaks.width_of(cue.text))
        needed = math.ceil(1000 * max(min_seconds, length / CHARACTERS_PER_SECOND))
        if lengthened and not lengthened[i]:
            needed = round(1000 * (cue.end - cue.start))
        limit = min(starts[successors[i] if successors else i + 1], start + 1000 * max_seconds)
        end = min(max(round(1000 * cue.end), start + needed), limit)
        cue.start, cue.end = start / 1000, max(int(end), start + 1) / 1000


def cues_of(sentences: Sequence[Sentence], limits: Limits) -> list[Cue]:
    shown = list(map(_unbreakable_runs, shown_words(sentences, limits.max_characters)))
    cues = _Cutter(shown, limits).cut()
    settle(cues, limits.min_seconds, limits.max_seconds)
    return cues
