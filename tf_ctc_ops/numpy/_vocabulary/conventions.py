"""The ways in which toolkits write text as tokens. To add one, add a row to `CONVENTIONS`."""

import base64
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from tf_ctc_ops.numpy._vocabulary.special_tokens import byte_of, is_special

WORD_START = "▁"
SEPARATORS = (" ", "<space>", "|")


class Signs(NamedTuple):
    """How many tokens of a list show a convention, and whether they could be there by chance."""

    tokens: int = 0
    is_sure: bool = True


class Convention(NamedTuple):
    """
    Attributes:
        spell: gives what a token and the mark add to a text, with a space for a word boundary.
        signs: looks at a list's tokens and the mark.
        mark: what shows a boundary, or its absence. A file may declare another.
        boundary: where a word's boundary goes. "before" and "after" are in the token of its first
            or last character, while "between" may be a token of its own.
        kind: how to encode if nothing else is known.
        marks_first_word: whether a text starts with a boundary.
        has_bytes: whether tokens are cut from bytes, and not from characters.
    """

    spell: Callable[[str, str], bytes]
    signs: Callable[[Sequence[str], str], Signs] = lambda tokens, mark: Signs()
    mark: str = ""
    boundary: Literal["before", "between", "after"] = "between"
    kind: str = "longest"
    marks_first_word: bool = False
    has_bytes: bool = False


def _byte_table(kept: Sequence[int], stand_ins: Sequence[int]) -> dict[str, int]:
    """Some bytes are written as themselves, and the others in order as the stand-ins."""
    others = [byte for byte in range(256) if byte not in kept]
    return {chr(x): x for x in kept} | dict(zip(map(chr, stand_ins), others, strict=False))


_GPT2_BYTES = _byte_table([x for x in range(33, 256) if chr(x).isprintable()], range(256, 512))
# icefall uses only characters that SentencePiece's normalisation leaves alone.
_ICEFALL_BYTES = _byte_table(
    range(32, 127), [x for x in range(256, 512) if unicodedata.is_normalized("NFKC", chr(x))]
) | {WORD_START: 32}

_NEXT = rb"[\x80-\xbf]"
_WIDE_CHARACTER = re.compile(rb"[\xc2-\xdf]%s|[\xe0-\xef]%s{2}|[\xf0-\xf4]%s{3}" % (3 * (_NEXT,)))
_PART_OF_A_TEXT = re.compile(
    rb"%s{0,3}([\t\n -~]|%s)*([\xc2-\xf4]%s{0,2})?" % (_NEXT, _WIDE_CHARACTER.pattern, _NEXT)
)
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?|=")


def _mark_is_space(token: str, mark: str) -> bytes:
    return token.replace(mark, " ").encode()


def _unless_prefixed(token: str, mark: str) -> bytes:
    if token == WORD_START:
        return b" "
    return (
        token[len(mark) :] if token.startswith(mark) and token != mark else " " + token
    ).encode()


def _unless_suffixed(token: str, mark: str) -> bytes:
    return (token[: -len(mark)] if token.endswith(mark) and token != mark else token + " ").encode()


def _as_in_nemo(token: str, mark: str) -> bytes:
    return byte_of(token.removeprefix(mark)) or _unless_prefixed(token, mark)


def _from_base64(token: str, mark: str) -> bytes:
    spelling = base64.b64decode(token) if _BASE64.fullmatch(token) else token.encode()
    return spelling.replace(WORD_START.encode(), b" ")


def _by_table(table: Mapping[str, int]) -> Callable[[str, str], bytes]:
    return lambda token, mark: (
        bytes(map(table.__getitem__, token)) if table.keys() >= set(token) else token.encode()
    )


def _starts(tokens: Sequence[str], mark: str) -> Signs:
    return Signs(sum(x.startswith(mark) and bool(x.strip(mark)) for x in tokens))


def _ends(tokens: Sequence[str], mark: str) -> Signs:
    return Signs(sum(x.endswith(mark) and len(set(x)) > 1 for x in tokens))


def _signs_of_nemo(tokens: Sequence[str], mark: str) -> Signs:
    has_names = any(x.startswith(mark) and byte_of(x.removeprefix(mark)) for x in tokens)
    return Signs(has_names * (_starts(tokens, mark).tokens + 1))


def _signs_of_flashlight(tokens: Sequence[str], mark: str) -> Signs:
    count = sum(x.startswith(mark) and x[1:2].isalpha() and not x.endswith(mark) for x in tokens)
    return Signs(count, count >= max(2, len(tokens) / 10) and {*SEPARATORS}.isdisjoint(tokens))


def _signs_of_base64(tokens: Sequence[str], mark: str) -> Signs:
    ordinary = [x for x in tokens if not is_special(x)]
    if not all(map(_BASE64.fullmatch, ordinary)):
        return Signs()
    is_padded = any(x.endswith("=") and len(x) > 1 for x in ordinary)
    is_text = all(re.fullmatch(b"[ -~]+", _from_base64(x, mark)) for x in ordinary)
    return Signs(len(tokens) * (is_padded or (is_text and bool(ordinary))), is_padded)


def _signs_of_words(tokens: Sequence[str], mark: str) -> Signs:
    """Phones are shorter, and a list of subwords also has the letters that they consist of."""
    words = [x for x in tokens if len(x) > 2 and x.isalpha()]
    letters = set("".join(words))
    has_letters = 2 * len(letters.intersection(tokens)) > len(letters)
    is_other = has_letters or not {*SEPARATORS, WORD_START}.isdisjoint(tokens)
    ordinary = sum(not is_special(x) for x in tokens)
    return Signs(int(not is_other and 2 * len(words) > ordinary))


def _signs_of_bytes(table: Mapping[str, int]) -> Callable[[Sequence[str], str], Signs]:
    def signs(tokens: Sequence[str], mark: str) -> Signs:
        ordinary = [x for x in tokens if not is_special(x)]
        spellings = [bytes(map(table.__getitem__, x)) for x in ordinary if table.keys() >= set(x)]
        if len(spellings) < 0.99 * len(ordinary):
            return Signs()
        if len({x for x in spellings if len(x) == 1 and not x.isascii()}) > 100:
            return Signs(len(tokens))
        # Ordinary letters, read as bytes, would seldom be UTF-8.
        pieces = [x for x in spellings if len(x) > 1]
        count = sum(bool(_WIDE_CHARACTER.search(x)) for x in pieces)
        count -= 10 * sum(not _PART_OF_A_TEXT.fullmatch(x) for x in pieces)
        if mark and {*SEPARATORS[:2]}.isdisjoint(tokens):
            count += 2 * _starts(ordinary, mark).tokens + (mark in tokens and "|" not in tokens)
        return Signs(len(tokens) * (count > 0), count > 1)

    return signs


# If several fit a list, the one that most tokens show wins, and then the first.
CONVENTIONS = {
    "plain": Convention(lambda token, mark: token.encode(), kind="characters"),
    "base64": Convention(_from_base64, _signs_of_base64, has_bytes=True),
    "gpt2": Convention(_by_table(_GPT2_BYTES), _signs_of_bytes(_GPT2_BYTES), "Ġ", has_bytes=True),
    "icefall": Convention(
        _by_table(_ICEFALL_BYTES),
        _signs_of_bytes(_ICEFALL_BYTES),
        marks_first_word=True,
        has_bytes=True,
    ),
    "sentencepiece": Convention(_mark_is_space, _starts, WORD_START, marks_first_word=True),
    "wordpiece": Convention(_unless_prefixed, _starts, "##", "before", "wordpiece", True),
    "nemo": Convention(_as_in_nemo, _signs_of_nemo, "##", "before", "wordpiece", True),
    "flashlight": Convention(_mark_is_space, _signs_of_flashlight, "_", marks_first_word=True),
    "@@": Convention(_unless_suffixed, _ends, "@@", "after"),
    "</w>": Convention(_mark_is_space, _ends, "</w>", "after"),
    "words": Convention(
        lambda token, mark: f" {token}".encode(),
        _signs_of_words,
        boundary="before",
        marks_first_word=True,
    ),
}


def recognise(tokens: Sequence[str]) -> tuple[str, list[str]]:
    """Gives the convention that a list shows, and a warning if it may have another."""
    # A dictionary of characters may hold an odd entry that looks like a subword.
    needed = len(tokens) / 100 if " " in tokens else 0
    signs = {name: row.signs(tokens, row.mark) for name, row in CONVENTIONS.items()}
    found = sorted((x for x in signs if signs[x].tokens > needed), key=lambda x: -signs[x].tokens)
    chosen = next((name for name in found if signs[name].is_sure), "plain")
    if not found or found[0] == chosen:
        return chosen, []
    return chosen, [
        f"The tokens were read with convention={chosen!r}, but may have convention={found[0]!r}. "
        "Set that option to say which."
    ]


def names_of(tokens: Sequence[str], convention: str) -> list[str]:
    """The tokens without their marks, so that <blank> is known however it is written."""
    row = CONVENTIONS[convention]
    names = (row.spell(token, row.mark).decode(errors="replace").strip(" ") for token in tokens)
    return [name if is_special(name) else token for token, name in zip(tokens, names, strict=True)]
