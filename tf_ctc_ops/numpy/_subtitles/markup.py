"""Tells a cue's text from its styles, and writes that text so that it stays text in each format."""

import html
import re
from collections.abc import Callable
from html.entities import html5

from tf_ctc_ops._base import files

# A reader does not show this character, but no longer takes what stands around it for markup.
_JOINER = "\N{WORD JOINER}"
# SubRip has no escapes. Its readers take "<i>" and "{\an8}" for styles, "&lt;" for an entity, "\N"
# for a line break and "-->" for a line of times.
_SUBRIP_MARKUP = re.compile(
    r"(?<=<)(?= *[/\w])|(?<=\{)(?=\\|\w:)|(?<=&)(?=#?\w+;)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)"
)
# These are the tags of SubRip and WebVTT, the times inside a cue, and the styles of ASS.
_STYLE = re.compile(
    r"(</?(?:[bcisu]|br ?/?|font|lang|rt|ruby|span|v)(?:\.[^\s<>]+)?>"
    r"|<(?:font|lang|span|v)(?:\.[^\s<>]+)?\s[^<>\n]*>|<\d+:[\d:.]+>|\{\\[^{}\n]*\})",
    re.IGNORECASE,
)
_STYLE_IN_ALL = re.compile(r"<(/?)([ibu])>", re.IGNORECASE)


def _as_ass(text: str) -> str:
    """libass takes "\\{" for a brace. The empty block keeps other players from hiding the rest."""
    return text.replace("\\", f"\\{_JOINER}").replace("{", "\\{{}").replace("\n", "\\N")


ESCAPES: dict[str, Callable[[str], str]] = {
    "srt": lambda text: _SUBRIP_MARKUP.sub(_JOINER, text),
    "vtt": lambda text: html.escape(text, quote=False),
    "ass": _as_ass,
}


def unescaped(text: str) -> str:
    """Only a whole entity counts. In HTML, the "&copy" of "&copy=2" would be one too."""

    def character(entity: re.Match[str]) -> str:
        is_whole = entity[0][1] == "#" or entity[0][1:] in html5
        return html.unescape(entity[0]) if is_whole else entity[0]

    return re.sub(r"&#?\w+;", character, text).replace(_JOINER, "")


def plain(text: str) -> str:
    return unescaped(_STYLE.sub("", text))


def _style_in(format: str, style: str) -> str:
    if not (tag := _STYLE_IN_ALL.fullmatch(style)):
        return style * (format == "ass" and style.startswith("{"))
    return f"{{\\{tag[2].lower()}{int(not tag[1])}}}" if format == "ass" else style.lower()


def converted(text: str, source: str, format: str) -> str:
    """The times inside a cue of WebVTT are dropped, since they are as wrong as its own."""
    parts = _STYLE.split("\n".join(filter(str.strip, files.split_lines(text))))
    if source == format:
        return "".join(x for i, x in enumerate(parts) if i % 2 == 0 or not x[1].isdigit())
    return "".join(
        _style_in(format, x) if i % 2 else ESCAPES[format](unescaped(x))
        for i, x in enumerate(parts)
    )
