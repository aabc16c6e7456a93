"""Reads the subtitle formats that the engine does not, and writes ASS. pysubs2 does both."""

import importlib.util
import re
from collections.abc import Sequence
from typing import Any

from tf_ctc_ops._base import files, native
from tf_ctc_ops.numpy._subtitles import markup

# By the names in cc/transcript/structure.cc, these are pysubs2's. The engine refuses the rest.
READABLE = {
    "ASS": "ass",
    "MicroDVD": "microdvd",
    "MPL2": "mpl2",
    "SAMI": "sami",
    "TMPlayer": "tmp",
    "TTML": "ttml",
}
# While pysubs2 looks for styles, this stands for a brace that is text.
_BRACE = "\ufdd0"


def _pysubs2(purpose: str) -> Any:
    if not importlib.util.find_spec("pysubs2"):
        raise ImportError(f"{purpose} needs the subtitles extra: pip install pysubs2")
    return importlib.import_module("pysubs2")


def structure_of(text: str) -> str:
    """Names the format of a text that the engine refuses, and is empty for any other."""
    return str(native.library().TfCtcPrivateOtherFormat(text.encode()).decode())


def _load(text: str, name: str) -> tuple[Any, list[Any]]:
    """Returns the file, and those of its events that have text, in the order of their times."""
    library, format = _pysubs2(f"a text in the format {name}"), READABLE[name]
    text = "\n".join(files.split_lines(text.lstrip("\ufeff \t\r\n")))
    if format == "ass" and re.search(r"^\[V4 Styles", text, re.IGNORECASE | re.MULTILINE):
        format = "ssa"
    try:
        file = library.SSAFile.from_string(text, format)
    except Exception as error:  # Its readers raise whatever their parsers do.
        raise ValueError(f"the text is in the format {name}, but cannot be read: {error}") from None
    events = sorted(
        (x for x in file.get_text_events() if x.plaintext.strip()), key=lambda x: x.start
    )
    if not events:
        raise ValueError(f"the text is in the format {name}, but no cue with text was found in it")
    return file, events


def as_subrip(text: str, name: str) -> str:
    file, events = _load(text, name)
    file.events = events
    for event in file:
        parts = re.split(r"(\{[^}]*\}|\\[Nnh])", re.sub(r"\\\{(\{\})?", _BRACE, event.text))
        parts[::2] = map(markup.ESCAPES["srt"], parts[::2])
        event.text = "".join(parts)
    return str(file.to_string("srt")).replace(_BRACE, "{")


def speakers(text: str) -> list[str]:
    """The names in an ASS file, for each cue that `as_subrip` gave. Other texts have none."""
    return [x.name for x in _load(text, "ASS")[1]] if structure_of(text) == "ASS" else []


def retimed_ass(text: str, times: Sequence[tuple[int, int]]) -> str:
    """`times` has milliseconds for each cue that `as_subrip` gave. All else stays."""
    file, events = _load(text, "ASS")
    for event, (start, end) in zip(events, times, strict=True):
        event.start, event.end = start, end
    return str(file.to_string("ass"))


def new_ass(texts: Sequence[str], times: Sequence[tuple[int, int]]) -> str:
    library = _pysubs2("writing ASS")
    file = library.SSAFile()
    file.extend(library.SSAEvent(*x, text=text) for text, x in zip(texts, times, strict=True))
    return str(file.to_string("ass"))
