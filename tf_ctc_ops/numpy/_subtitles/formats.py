"""Writes cues and timed words in each format."""

import json
import re
from collections.abc import Iterator, Sequence

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._subtitles import markup, other_formats
from tf_ctc_ops.numpy._subtitles.cues import Cue
from tf_ctc_ops.numpy._subtitles.timed_words import CUE_TIME, Sentence, TimedWord

_TIMING = re.compile(rf"{CUE_TIME}\s*-+>\s*{CUE_TIME}(.*)")


def timing_line(cue: Cue, format: str) -> str:
    mark = "," if format == "srt" else "."
    return " --> ".join(
        f"{x // 3600000:02}:{x // 60000 % 60:02}:{x // 1000 % 60:02}{mark}{x % 1000:03}"
        for x in cue.milliseconds()
    )


def subtitles(cues: Sequence[Cue], format: str) -> str:
    texts = [markup.ESCAPES[format](cue.text) for cue in cues]
    if format == "ass":
        return other_formats.new_ass(texts, [cue.milliseconds() for cue in cues])
    blocks = [f"{timing_line(cue, format)}\n{x}\n\n" for cue, x in zip(cues, texts, strict=True)]
    if format == "vtt":
        return "WEBVTT\n\n" + "".join(blocks)
    return "".join(f"{number}\n{block}" for number, block in enumerate(blocks, 1))


def retimed(
    sentences: Sequence[Sentence], cues: Sequence[Cue], format: str, given: str | None
) -> str:
    """Writes a subtitle file's sentences with new times. `given` is their unconverted text."""
    source = "vtt" if sentences[0].text.lstrip("\ufeff").startswith("WEBVTT") else "srt"
    if format == "ass":
        times = [cue.milliseconds() for cue in cues]
        if given and other_formats.structure_of(given) == "ASS":
            return other_formats.retimed_ass(given, times)
        texts = [markup.converted(x.cue.text, source, format) for x in sentences if x.cue]
        return other_formats.new_ass(texts, times)
    keeps_blocks = source == format == "vtt"
    blocks, timed = ["WEBVTT"] * (format == "vtt" and not keeps_blocks), enumerate(cues, 1)
    for written, _, old in sentences:
        if old is None:
            blocks += ["\n".join(files.split_lines(written.lstrip("\ufeff")))] * keeps_blocks
            continue
        number, cue = next(timed)
        name = str(number) if format == "srt" else old.name * keeps_blocks
        settings = (
            match[1] if source == format and (match := _TIMING.match(old.timing_line)) else ""
        )
        lines = (
            name,
            timing_line(cue, format) + settings,
            markup.converted(old.text, source, format),
        )
        blocks.append("\n".join(filter(None, lines)))
    return "".join(f"{block}\n\n" for block in blocks)


def ctm(words: Sequence[TimedWord], name: str) -> str:
    """Spaces would start further fields, and a leading semicolon a comment."""
    name = re.sub(r"\s|^;", "_", name)
    return "".join(
        f"{name} 1 {x.start:.3f} {round(x.end, 3) - round(x.start, 3):.3f} "
        f"{'_'.join(x.text.split())} {x.confidence:.3f}\n"
        for x in words
    )


def as_json(cues: Sequence[Cue], words: Sequence[TimedWord]) -> str:
    listed = [
        {
            "text": x.text,
            "start": round(x.start, 3),
            "end": round(x.end, 3),
            "confidence": round(x.confidence, 3),
        }
        for x in words
    ]
    return (
        json.dumps({"cues": list(map(vars, cues)), "words": listed}, ensure_ascii=False, indent=1)
        + "\n"
    )


def _tier(name: str, spans: Sequence[TimedWord], end: float) -> Iterator[str]:
    """A tier's intervals cover all of its time, and none may be empty."""
    intervals, at = [], 0.0
    for span in [*spans, TimedWord("", end, end)]:
        start, stop = round(span.start, 6), round(span.end, 6)
        intervals += [x for x in [(at, start, ""), (start, stop, span.text)] if x[0] < x[1]]
        at = stop
    yield from ['class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end:.6f}"]
    yield f"intervals: size = {len(intervals)}"
    for number, (start, stop, text) in enumerate(intervals, 1):
        quoted = text.replace('"', '""')
        yield from [f"intervals [{number}]:", f"    xmin = {start:.6f}", f"    xmax = {stop:.6f}"]
        yield f'    text = "{quoted}"'


def textgrid(tiers: dict[str, Sequence[TimedWord]]) -> str:
    """This is the long text format of Praat."""
    end = max((x.end for spans in tiers.values() for x in spans), default=1.0)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
    lines += [f"xmax = {end:.6f}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        lines += [f"    item [{number}]:", *(f"        {line}" for line in _tier(name, spans, end))]
    return "\n".join(lines) + "\n"
