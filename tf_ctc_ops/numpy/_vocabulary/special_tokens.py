"""The names that toolkits give to the blank, and to other classes that are no text."""

import re
from collections.abc import Sequence

PADDING = {"<pad>", "[pad]"}
UNKNOWN = {"<unk>", "[unk]", "<|unk|>", "⁇", "▁⁇▁"}
_BLANK = {"<blank>", "<blk>", "[blank]", "<ctc_blank>", "<|blank|>", "<ctc>"}
# These are the blank unless a token is named as it.
_BLANK_BY_CUSTOM = {"", "<eps>", *PADDING}
# These stand for the blank at the start of a list that names none.
_BLANK_SYMBOLS = set("_-*^#~∅ε¤")
_SILENT = {"<s>", "</s>", "<sos/eos>", "<sos>", "<eos>", "<bos>", "[cls]", "[sep]"}
_SILENT |= _BLANK | _BLANK_BY_CUSTOM - {""}
_CONTROL = re.compile(r"<\|.+\|>|[<\[](mask|(extra_id_|unused)\d+)[>\]]", re.IGNORECASE)
# ESPnet's models name a language, a task or a time in plain brackets, as others name a noise.
_PROMPT = re.compile(
    r"[<\[]((st_)?[a-z]{2,3}([-_][a-z]{2,4})?|nolang|notimestamps|\d+\.\d\d)[>\]]", re.IGNORECASE
)
_SURE_PROMPT = re.compile(r"[<\[](asr|eng?([-_][a-z]{2,4})?)[>\]]", re.IGNORECASE)
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def is_special(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("<>", "[]")


def byte_of(token: str) -> bytes | None:
    """What a byte token such as <0xC3> stands for."""
    return bytes.fromhex(match[1]) if (match := _BYTE.fullmatch(token)) else None


def is_unknown(token: str) -> bool:
    return token.lower() in UNKNOWN


def is_control(token: str) -> bool:
    """A control token, such as <|en|>, writes nothing, but a text to train on may have it."""
    return bool(_CONTROL.fullmatch(token)) and not is_unknown(token)


def prompts_in(tokens: Sequence[str]) -> list[str]:
    """Control tokens such as <deu>. A list has them only if it names English or the task."""
    if not any(map(_SURE_PROMPT.fullmatch, tokens)):
        return []
    return [x for x in tokens if _PROMPT.fullmatch(x) and not is_unknown(x) and not is_silent(x)]


def is_silent(token: str) -> bool:
    return token.lower() in _SILENT or is_control(token)


def _writes_text(token: str) -> bool:
    if token.lower() in ("", "blank", "pad"):
        return False
    return not is_special(token) or is_unknown(token) or token == "<space>"


def choose_blank(tokens: Sequence[str]) -> int:
    """The token that is named as the blank, or else class 0 if that writes nothing."""
    names = [token.lower() for token in tokens]
    # Among words or subwords, "blank" is just a word.
    is_name = names[0] == "blank" or all(len(x) == 1 or is_special(x) for x in {*names} - {"blank"})
    named = [i for i, x in enumerate(names) if x in _BLANK or (is_name and x == "blank")]
    by_custom = [i for i, x in enumerate(names) if x in _BLANK_BY_CUSTOM]
    if named:
        return named[0]
    return by_custom[0] if _writes_text(tokens[0]) and len(by_custom) == 1 else 0


def doubt_about_blank(token: str, index: int, was_given: bool) -> str | None:
    is_symbol = len(token) == 1 and not token.isalnum() and token not in " ▁"
    if not _writes_text(token) or token in _BLANK_SYMBOLS or (is_symbol and was_given):
        return None
    return (
        f"The blank, class {index}, is the token {token!r}, which can then never be read. Set "
        "blank_index or, if the tokens have no blank, add_blank=True."
    )
