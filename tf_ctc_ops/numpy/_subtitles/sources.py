"""Turns a subtitle file into a text that the engine reads, with each spoken line in it once."""

import itertools
import re

from tf_ctc_ops.numpy._subtitles import markup, other_formats

# This is a cue of SubRip or WebVTT, to the end of its times, and then its lines.
_CUE = re.compile(r"((?:^.+\n)?^[\d:.,]+ --> .*\n)((?:.+\n?)*)", re.MULTILINE)


def _repeated_lines(before: list[str], lines: list[str]) -> int:
    """How many of a cue's first lines were the last ones of the cue before."""
    before, lines = ([markup.plain(x).strip() for x in cue] for cue in (before, lines))
    return next(
        n
        for n in range(min(len(before), len(lines)), -1, -1)
        if before[len(before) - n :] == lines[:n]
    )


def _unrolled(text: str) -> str:
    """In rolling captions, as YouTube makes them, most cues start with lines of the one before."""
    parts = _CUE.split(text.replace("\r\n", "\n"))
    cues = [list(filter(str.strip, x.split("\n"))) for x in parts[2::3]]
    repeats = [0, *itertools.starmap(_repeated_lines, itertools.pairwise(cues))]
    # A song repeats whole cues, while a caption that rolls also has a new line.
    rolls = any(0 < count < len(lines) for count, lines in zip(repeats, cues, strict=False))
    if not rolls or 2 * sum(map(bool, repeats)) < len(cues):
        return text
    kept = (
        head + "\n".join(lines[count:]) + "\n" + rest
        for head, lines, count, rest in zip(parts[1::3], cues, repeats, parts[3::3], strict=True)
        if lines[count:]
    )
    return parts[0] + "".join(kept)


def as_alignable(text: str) -> str:
    """Prose, and most files of SubRip and WebVTT, come back as they are."""
    if (name := other_formats.structure_of(text)) in other_formats.READABLE:
        text = other_formats.as_subrip(text, name)
    return _unrolled(text) if " --> " in text and name != "ASS" else text
