"""Works out what a list of tokens means: its kind, its blank and its word separator.

Toolkits write these in different ways, and a bare list does not say which. Every guess about that
is made here, from the list as a whole, and its outcome is kept as `TokenRules`.
"""

import dataclasses
import math
import re
from collections.abc import Sequence

from tf_ctc_ops._base import arguments

KINDS = ("characters", "wordpiece", "bpe", "unigram", "longest")
SCORED_KINDS = ("bpe", "unigram")
WORD_START = "▁"

_PADDING = {"<pad>", "[pad]"}
_BLANK_NAMES = {"", "<blank>", "<blk>", "[blank]", "<eps>", "<ctc_blank>", "blank", *_PADDING}
# These stand for the blank by custom, at the start of a list that names none.
_BLANK_SYMBOLS = set("_-*^#~∅ε¤")
_UNKNOWN_NAMES = {"<unk>", "[unk]", "⁇", "▁⁇▁"}
_SILENT = {"<s>", "</s>", "<sos/eos>", "<sos>", "<eos>", "<bos>", "[cls]", "[sep]"}
_SILENT |= _BLANK_NAMES - {"", "blank"}
# A list that has most of these covers a keyboard, and its "|" is just one more symbol.
_RARE_SYMBOLS = set("{}\\^~`")
_MANY_CHARACTERS = 1000
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TokenRules:
    """All that decides how a vocabulary encodes and decodes. These fields are its stored form."""

    tokens: list[str]
    blank_index: int
    kind: str
    word_separator: str | None
    marks_first_word: bool  # Whether a text's first word starts with a word boundary too.
    silent_tokens: list[str]  # These write nothing.
    unknown_token: str | None = None
    last_duplicate_wins: bool = False
    # The rest is for BPE and unigram models; cc/tokenizer/subword_encoder.h describes it.
    scores: list[float] | None = None
    merges: list[list[str]] | None = None
    whole_tokens: list[str] | None = None
    character_map: str = ""  # In base64.
    lowercases: bool = False
    fuses_unknown: bool = True
    sums_in_float32: bool = True

    def spellings(self) -> tuple[bytes, ...]:
        """What each class adds to a text, with a space for a word boundary."""
        silent = set(self.silent_tokens)

        def spell(index: int, token: str) -> bytes:
            if index == self.blank_index or token in silent:
                return b""
            if token == self.word_separator:
                return b" "
            if byte := _BYTE_TOKEN.fullmatch(token):
                return bytes.fromhex(byte[1])
            if self.kind == "characters":
                return token.encode()
            if self.kind != "wordpiece" or token == WORD_START:
                return token.replace(WORD_START, " ").encode()
            return (token[2:] if token.startswith("##") and token != "##" else " " + token).encode()

        return tuple(spell(index, token) for index, token in enumerate(self.tokens))


def is_special(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("<>", "[]")


def is_byte(token: str) -> bool:
    return bool(_BYTE_TOKEN.fullmatch(token))


def is_unknown(token: str) -> bool:
    return token.lower() in _UNKNOWN_NAMES


def _writes_text(token: str) -> bool:
    if token.lower() in _BLANK_NAMES or token.lower() == "pad":
        return False
    return not is_special(token) or is_unknown(token) or token == "<space>"


def choose_blank(tokens: Sequence[str]) -> int:
    """Class 0, unless it writes text and exactly one other is named as a blank or as padding."""
    # In a list of words or subwords, "blank" is just a word.
    named = [i for i, token in enumerate(tokens) if token.lower() in _BLANK_NAMES - {"blank"}]
    return named[0] if _writes_text(tokens[0]) and len(named) == 1 else 0


def doubt_about_blank(tokens: Sequence[str], index: int, was_given: bool) -> str | None:
    token = tokens[index]
    is_symbol = len(token) == 1 and not token.isalnum() and token not in (" ", WORD_START)
    if not _writes_text(token) or token in _BLANK_SYMBOLS or (is_symbol and was_given):
        return None
    return (
        f"The blank, class {index}, is the token {token!r}, which can then never be read. Set "
        "blank_index or, if the tokens have no blank, add_blank=True."
    )


def _kind_of_scores(scores: Sequence[float]) -> str:
    """SentencePiece scores a BPE piece by its rank, and a unigram piece by its log-probability."""
    return "bpe" if all(not math.isfinite(x) or x.is_integer() for x in scores) else "unigram"


def _guess_kind(tokens: Sequence[str]) -> str:
    starts = sum(len(token) > 1 and token.startswith(WORD_START) for token in tokens)
    continuations = sum(bool(re.match("##[^#]", token)) for token in tokens)
    # A dictionary of characters may hold an odd entry that looks like a subword.
    needed = len(tokens) / 100 if " " in tokens else 0
    if max(starts, continuations) <= needed:
        return "characters"
    return "longest" if starts >= continuations else "wordpiece"


def _guess_separator(tokens: Sequence[str]) -> tuple[str | None, str | None]:
    """Gives the word separator of a list of characters, and a warning if that is a close call."""
    for name in (" ", "<space>"):
        if name in tokens:
            return name, None
    symbol = next((name for name in (WORD_START, "|") if name in tokens), None)
    if symbol is None:
        return None, None
    is_long = len(tokens) >= _MANY_CHARACTERS
    # Speech toolkits have special tokens. wav2vec2 has both of these and always separates words
    # by "|", while SentencePiece sorts by frequency, which puts its "▁" right after them.
    names = {token.lower() for token in tokens}
    if "|" in tokens and names & _PADDING and names & _UNKNOWN_NAMES:
        return ("|" if is_long or symbol == "|" else symbol), None
    before = tokens[: tokens.index(symbol)]
    if any(map(is_unknown, before)) and all(map(is_special, before)):
        return symbol, None
    if is_long:
        return None, None
    if 2 * len(_RARE_SYMBOLS & names) <= len(_RARE_SYMBOLS):
        return symbol, None
    return None, (
        f"Among so many symbols, {symbol!r} was taken for a plain character, so no token separates "
        f"words. Set word_separator={symbol!r} if it does, or add_space=True for a PaddleOCR file."
    )


def _has_only_a_separator(tokens: Sequence[str]) -> bool:
    """Whether words are separated by a token such as "|", and never by SentencePiece's mark."""
    has_mark = any(WORD_START in token or " " in token for token in tokens)
    return not has_mark and _guess_separator(tokens)[0] is not None


def infer_rules(
    tokens: list[str],
    blank_index: int,
    word_separator: str | None,
    kind: str | None,
    scores: list[float] | None,
) -> tuple[TokenRules, list[str]]:
    """Decides what was given as None. Also returns warnings about what it had to assume."""
    spoken = tokens[:blank_index] + tokens[blank_index + 1 :]
    if word_separator is not None and word_separator not in spoken:
        raise ValueError(f"word_separator {word_separator!r} is not among the tokens")
    if kind is not None:
        arguments.check_choice("kind", kind, KINDS)
    elif scores is not None:
        kind = _kind_of_scores(scores)
    elif word_separator is not None:
        kind = "longest" if word_separator == WORD_START else "characters"
    doubts = []
    guessed = kind or _guess_kind(spoken)
    marks_first_word = guessed != "characters" and word_separator is None
    if guessed == "characters" and word_separator is None:
        word_separator, doubt = _guess_separator(spoken)
        doubts += [doubt] if doubt else []
        if word_separator == WORD_START and kind is None:
            # This is SentencePiece's model of characters, which starts every word with the mark.
            guessed, word_separator, marks_first_word = "longest", None, True
    if marks_first_word and guessed != "wordpiece" and _has_only_a_separator(spoken):
        doubts.append(
            f"In kind={guessed!r}, words start with {WORD_START!r}, which no token has, so words "
            "cannot be told apart. Set word_separator, or kind='characters'."
        )
    if kind is None and 10 * sum(len(x) > 1 and x.startswith("Ġ") for x in spoken) > len(spoken):
        doubts.append(
            "The tokens look like byte-level BPE, with 'Ġ' for a space, which is not supported. "
            "They were taken as written; set kind='characters' if that is right."
        )
    rules = TokenRules(
        tokens=tokens,
        blank_index=blank_index,
        kind=guessed,
        word_separator=word_separator,
        marks_first_word=marks_first_word,
        silent_tokens=sorted({token for token in spoken if token.lower() in _SILENT}),
        scores=scores,
    )
    return rules, doubts
