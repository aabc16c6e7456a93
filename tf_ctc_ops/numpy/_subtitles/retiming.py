"""Gives the cues of a SubRip or WebVTT file new times, and keeps all else about them."""

import html
import itertools
import re
from collections.abc import Sequence

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._subtitles import formats
from tf_ctc_ops.numpy._subtitles.cues import Cue, settle
from tf_ctc_ops.numpy._subtitles.timed_words import CueText, Sentence

_TIME = r"((?:\d+:)+\d+(?:[.,]\d+)?)"
_TIMING = re.compile(rf"{_TIME}\s*-+>\s*{_TIME}(.*)")
_STYLE = re.compile(r"(</?[A-Za-z][^<>\n]*>|<\d[\d:.]*>|\{\\[^{}\n]*\})")
_STYLE_IN_BOTH = re.compile(r"</?[ibu]>", re.IGNORECASE)


def _old_times(cue: CueText) -> list[float]:
    times = re.findall(_TIME, cue.timing_line)[:2]
    parts = (time.replace(",", ".").split(":")[:3] for time in times)
    return [sum(float(x) * 60**i for i, x in enumerate(reversed(part))) for part in parts]


def _place(
    run: Sequence[Cue], after: tuple[float, float] | None, before: tuple[float, float] | None
) -> None:
    """Moves cues without speech as their neighbours moved. Each pair is an old and a new time."""
    first, last = min(x.start for x in run), max(x.end for x in run)
    if after is None:
        old, new = before or (0, 0)
        after = min(first, old), max(min(first, old) + new - old, 0)
    before = before or (max(last, after[0]), max(last, after[0]) + after[1] - after[0])
    low, high = min(first, after[0]), max(last, before[0])
    scale = max(before[1] - after[1], 0) / (high - low) if high > low else 0
    for cue in run:
        cue.start, cue.end = (after[1] + (x - low) * scale for x in (cue.start, cue.end))


def _plain(text: str) -> str:
    return html.unescape(_STYLE.sub("", text)).replace("\N{WORD JOINER}", "")


def cues_of(sentences: Sequence[Sentence], min_seconds: float) -> list[Cue]:
    cues: list[Cue] = []
    run: list[Cue] = []
    after = None
    for _, words, cue in sentences:
        if cue is None:
            continue
        start, end = _old_times(cue)
        cues.append(Cue(_plain("\n".join(files.split_lines(cue.text))), start, end))
        if not (spoken := [word for word in words if word.is_spoken]):
            run.append(cues[-1])
            continue
        if run:
            _place(run, after, (start, spoken[0].start))
        cues[-1].start, cues[-1].end = spoken[0].start, spoken[-1].end
        run, after = [], (end, spoken[-1].end)
    if run:
        _place(run, after, None)
    # A cue without speech gives way to the next, so that it never delays one with speech.
    for earlier, later in reversed(list(itertools.pairwise(cues))):
        earlier.start = max(min(earlier.start, later.start - 0.001), 0)
    settle(cues, min_seconds)
    return cues


def _converted(text: str, source: str, format: str) -> str:
    """The times inside a cue of WebVTT are dropped, since they are as wrong as its own."""
    parts = _STYLE.split("\n".join(filter(str.strip, files.split_lines(text))))
    if source == format:
        return "".join(x for i, x in enumerate(parts) if i % 2 == 0 or not x[1].isdigit())
    return "".join(
        (x.lower() if _STYLE_IN_BOTH.fullmatch(x) else "")
        if i % 2
        else formats.ESCAPES[format](_plain(x))
        for i, x in enumerate(parts)
    )


def write(sentences: Sequence[Sentence], cues: Sequence[Cue], format: str) -> str:
    source = "vtt" if sentences[0].text.lstrip("\ufeff").startswith("WEBVTT") else "srt"
    keeps_blocks = source == format == "vtt"
    blocks, timed = ["WEBVTT"] * (format == "vtt" and not keeps_blocks), enumerate(cues, 1)
    for written, _, old in sentences:
        if old is None:
            blocks += ["\n".join(files.split_lines(written.lstrip("\ufeff")))] * keeps_blocks
            continue
        number, cue = next(timed)
        name = str(number) if format == "srt" else old.name * keeps_blocks
        settings = (
            match[3] if source == format and (match := _TIMING.match(old.timing_line)) else ""
        )
        lines = (
            name,
            formats.timing_line(cue, format) + settings,
            _converted(old.text, source, format),
        )
        blocks.append("\n".join(filter(None, lines)))
    return "".join(f"{block}\n\n" for block in blocks)
