"""Works out what a list of tokens means: its convention, its kind and its word separator.

Where no file or option says, this guesses from the list as a whole. The outcome is `TokenRules`.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.numpy._vocabulary import conventions, special_tokens
from tf_ctc_ops.numpy._vocabulary.conventions import CONVENTIONS, WORD_START, Convention
from tf_ctc_ops.numpy._vocabulary.special_tokens import is_special, is_unknown

KINDS = ("characters", "wordpiece", "bpe", "unigram", "longest")
SCORED_KINDS = ("bpe", "unigram")
# transformers' clean_up_tokenization_spaces takes the spaces off each of these.
CLEAN_UP = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
NEW_IN_FORMAT_3 = ("convention", "mark", "respellings", "cleans_up", "tokenizer")

# A list that has most of these covers a keyboard, and its "|" is just one more symbol.
_RARE_SYMBOLS = set("{}\\^~`")
_MANY_CHARACTERS = 1000


def _usual_convention(kind: str) -> str:
    return {"characters": "plain", "wordpiece": "wordpiece"}.get(kind, "sentencepiece")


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
    # These are for BPE and unigram models; cc/tokenizer/subword_encoder.h describes them.
    scores: list[float] | None = None
    merges: list[list[str]] | None = None
    whole_tokens: list[str] | None = None
    character_map: str = ""  # In base64.
    lowercases: bool = False
    fuses_unknown: bool = True
    sums_in_float32: bool = True
    convention: str = ""  # It is empty for the kind's usual one.
    mark: str = ""  # It is empty for the convention's own.
    respellings: dict[str, str] | None = None  # Tokens that write another text than they encode.
    cleans_up: bool = False  # Whether decode applies CLEAN_UP.
    tokenizer: dict[str, Any] | None = None  # The steps that a file declares; see encoding.py.

    @property
    def convention_name(self) -> str:
        return self.convention or _usual_convention(self.kind)

    @property
    def row(self) -> Convention:
        row = CONVENTIONS[self.convention_name]
        return row._replace(mark=self.mark or row.mark)

    def _spell(self, silent: set[str], respellings: dict[str, str]) -> tuple[bytes, ...]:
        row = self.row

        def spell(index: int, token: str) -> bytes:
            if index == self.blank_index or token in silent:
                return b""
            if token in respellings:
                return respellings[token].encode()
            if token == self.word_separator:
                return b" "
            return special_tokens.byte_of(token) or row.spell(token, row.mark)

        return tuple(spell(index, token) for index, token in enumerate(self.tokens))

    def spellings(self) -> tuple[bytes, ...]:
        """What each class adds to a text, with a space for a word boundary."""
        return self._spell(set(self.silent_tokens), self.respellings or {})

    def encoded_texts(self) -> tuple[bytes, ...]:
        """The text that encodes to each class."""
        silent = {x for x in self.silent_tokens if not special_tokens.is_control(x)}
        # A space encodes to the word separator, even if it is a token too.
        return self._spell(silent | (set() if self.word_separator in (None, " ") else {" "}), {})


def _kind_of_scores(scores: Sequence[float]) -> str:
    """SentencePiece scores a BPE piece by its rank, and a unigram piece by its log-probability."""
    return "bpe" if all(not math.isfinite(x) or x.is_integer() for x in scores) else "unigram"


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
    if "|" in tokens and names & special_tokens.PADDING and names & special_tokens.UNKNOWN:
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


def _lone_characters(tokens: Sequence[str]) -> dict[str, str]:
    """In a list with @@, Chinese characters that never take that mark do not end words either."""
    is_unspaced = native.library().TfCtcPrivateIsUnspaced
    unspaced = [x for x in tokens if x and is_unspaced(ord(x[0]))]
    return {} if any(x.endswith("@@") for x in unspaced) else {x: x for x in unspaced}


def _choose_convention(
    tokens: Sequence[str], kind: str | None, word_separator: str | None
) -> tuple[str, list[str]]:
    if kind == "characters" or (kind is None and word_separator not in (None, WORD_START)):
        return "plain", []
    found, doubts = conventions.recognise(tokens)
    if kind is None:
        return ("sentencepiece", []) if word_separator else (found, doubts)
    fits = found != "plain" and (CONVENTIONS[found].kind == "wordpiece") == (kind == "wordpiece")
    return found if fits else _usual_convention(kind), doubts


def infer_rules(
    tokens: list[str],
    blank_index: int,
    word_separator: str | None,
    kind: str | None,
    convention: str | None,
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
    is_guessed = kind is None and convention is None
    doubts: list[str] = []
    if convention is None:
        convention, doubts = _choose_convention(spoken, kind, word_separator)
    marks_first_word = CONVENTIONS[convention].marks_first_word and word_separator is None
    if convention == "plain" and word_separator is None:
        word_separator, doubt = _guess_separator(spoken)
        doubts += [doubt] if doubt else []
        if word_separator == WORD_START and is_guessed:
            # This is SentencePiece's model of characters, which starts every word with the mark.
            convention, word_separator, marks_first_word = "sentencepiece", None, True
    kind = kind or CONVENTIONS[convention].kind
    if marks_first_word and convention == "sentencepiece" and _has_only_a_separator(spoken):
        doubts.append(
            f"In kind={kind!r}, words start with {WORD_START!r}, which no token has, so words "
            "cannot be told apart. Set word_separator, or kind='characters'."
        )
    names = zip(spoken, conventions.names_of(spoken, convention), strict=True)
    respellings = dict.fromkeys(special_tokens.prompts_in(spoken), "")
    respellings |= _lone_characters(spoken) if convention == "@@" else {}
    rules = TokenRules(
        tokens=tokens,
        blank_index=blank_index,
        kind=kind,
        word_separator=word_separator,
        marks_first_word=marks_first_word,
        silent_tokens=sorted({token for token, name in names if special_tokens.is_silent(name)}),
        scores=scores,
        convention="" if convention == _usual_convention(kind) else convention,
        respellings=respellings or None,
    )
    return rules, doubts
