"""Fits language models, lexicons and hotwords to what a vocabulary can spell."""

import math
import os
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

from tf_ctc_ops._vocabulary import Vocabulary

LM_UNITS = ("auto", "word", "token")
CASES: dict[str, Callable[[str], str]] = {"same": str, "upper": str.upper, "lower": str.lower}
SPACE_NAMES = ("<space>", "|", "▁", "<sp>", "_")

# Shares of the probability of a model's common words that a vocabulary can spell.
USELESS_BELOW = 0.5
DOUBTFUL_BELOW = 0.9


class ModelFit(NamedTuple):
    """How a search asks a model about classes. It is stored in Keras configurations."""

    unit: str
    case: str
    space_name: str  # The word for the separator, in a model of tokens.


def _text(piece: bytes) -> str:
    return piece.decode(errors="surrogateescape")


def _listed(name: str, texts: Iterable[str | bytes]) -> list[str]:
    listed = [text.decode() if isinstance(text, bytes) else text for text in texts]
    if not all(isinstance(text, str) for text in listed):
        raise TypeError(f"{name} must hold strings")
    return listed


class Alphabet:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tokens, self._pieces = vocabulary.tokens, vocabulary._spelling.pieces
        # Tokens such as <unk> say nothing about the letters of real words.
        self._spelled = "".join(
            _text(piece)
            for token, piece in zip(self._tokens, self._pieces, strict=True)
            if token.lower() not in ("<unk>", "[unk]", "<mask>", "[mask]")
        )
        self._letters = set(self._spelled)
        self.has_word_boundary = " " in self._letters
        # Byte tokens spell every character, but models write in the case of their other tokens.
        self._has_bytes = any("\udc80" <= letter <= "\udcff" for letter in self._letters)
        own = "".join(
            _text(piece)
            for token, piece in zip(self._tokens, self._pieces, strict=True)
            if not (token.startswith(("<", "[")) and len(token) > 2)
        )
        self._case = "upper" if own.isupper() else "lower" if own.islower() else "same"

    def _lacks(self, text: str, letters: set[str] | None = None) -> set[str]:
        lacking = set(text) - (letters or self._letters)
        return {x for x in lacking if x.isascii()} if self._has_bytes else lacking

    def _fold(self, text: str) -> str:
        """The text in the vocabulary's letter case and Unicode form, if it has only one."""
        folded = CASES[self._case](text)
        forms = (unicodedata.normalize(form, folded) for form in ("NFC", "NFD"))
        return (
            next((x for x in forms if not self._lacks(x)), folded)
            if self._lacks(folded)
            else folded
        )

    def fold_tensor(self, texts: tf.Tensor) -> tf.Tensor:
        if self._case == "same":
            return texts
        return (tf.strings.upper if self._case == "upper" else tf.strings.lower)(texts, "utf-8")

    def hotwords(self, phrases: Iterable[str | bytes]) -> list[str]:
        folded = [self._fold(" ".join(phrase.split())) for phrase in _listed("hotwords", phrases)]
        for phrase in folded:
            if lacking := self._lacks(phrase):
                raise ValueError(f"no token spells {min(lacking)!r} in the hotword {phrase!r}")
        return folded

    def lexicon(self, entries: Iterable[str] | os.PathLike[str] | str) -> list[str]:
        if isinstance(entries, (str, os.PathLike)):
            # What follows a tab is a spelling or a count, as in flashlight's lexicons.
            lines = Path(entries).read_text("utf-8-sig").splitlines()
            entries = [line.split("\t")[0] for line in lines]
        words = [self._fold(w) for entry in _listed("lexicon", entries) for w in entry.split()]
        if not words:
            raise ValueError("the lexicon has no words")
        unspelled = [word for word in words if self._lacks(word)]
        if len(unspelled) == len(words):
            raise ValueError(f"the tokens spell no word of the lexicon, such as {words[0]!r}")
        if unspelled:
            warnings.warn(
                f"The tokens cannot spell {len(unspelled)} of the lexicon's words, such as "
                f"{unspelled[:5]}.",
                stacklevel=4,
            )
        return words

    def model_spellings(self, fit: ModelFit) -> list[bytes]:
        def spell(token: str, piece: bytes) -> bytes:
            if fit.unit == "token" and piece == b" ":
                return fit.space_name.encode()
            text = token if fit.unit == "token" and piece else _text(piece)
            return CASES[fit.case](text).encode(errors="surrogateescape")

        return list(map(spell, self._tokens, self._pieces))

    def fit_model(self, common_words: Mapping[str, float], unit: str) -> ModelFit:
        """Chooses the unit and the letter case under which most of the model is of use."""
        separators = [t for t, p in zip(self._tokens, self._pieces, strict=True) if p == b" "]
        space_name = next((x for x in (*separators, *SPACE_NAMES) if x in common_words), "")
        total = sum(map(math.exp, common_words.values()))

        def share(usable: Callable[[str], bool]) -> float:
            return sum(math.exp(p) for w, p in common_words.items() if usable(w)) / (total or 1)

        def coverage(fit: ModelFit) -> float:
            spellings = set(map(_text, self.model_spellings(fit)))
            if fit.unit == "token":
                return share(spellings.__contains__)
            letters = set(CASES[fit.case](self._spelled))
            return share(lambda word: not self._lacks(word, letters))

        def best(unit: str) -> ModelFit:
            return max((ModelFit(unit, case, space_name) for case in CASES), key=coverage)

        if unit == "auto":
            # Only a model of tokens has a word for a boundary, or in WordPiece for its absence.
            marked = share(lambda w: w == space_name or w.startswith(("▁", "##"))) > 0.02
            of_tokens = marked and coverage(best("token")) > USELESS_BELOW
            unit = "token" if of_tokens or not self.has_word_boundary else "word"
        fit = best(unit)
        if (usable := coverage(fit)) < DOUBTFUL_BELOW:
            self._complain(fit, usable, share, common_words)
        return fit

    def _complain(
        self,
        fit: ModelFit,
        usable: float,
        share: Callable[[Callable[[str], bool]], float],
        common_words: Iterable[str],
    ) -> None:
        letters = set(self._spelled.lower())
        cause = "it has other characters"
        if fit.unit == "token" and share(lambda word: len(word) > 1) > 1 - DOUBTFUL_BELOW:
            cause = "its words are not single tokens"
            if not self.has_word_boundary:
                cause += ", and the vocabulary has no word separator"
        elif share(lambda word: set(word.lower()) <= letters) > usable + 0.05:
            cause = "it mixes upper and lower letter case, and the tokens have only one"
        message = (
            f"the vocabulary can spell {usable:.0%} of the language model, by the probability of "
            f"its common words such as {list(common_words)[:5]}: {cause}"
        )
        if usable < USELESS_BELOW:
            raise ValueError(message)
        warnings.warn(f"T{message[1:]}.", stacklevel=5)
