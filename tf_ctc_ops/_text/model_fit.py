"""Decides how a vocabulary's tokens are looked up in a language model."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from tf_ctc_ops._lm import tables
from tf_ctc_ops._text.alphabet import CASES, Alphabet, case_of, text_of
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

LM_UNITS = ("auto", "word", "token")
SPACE_NAMES = ("<space>", "|", "▁", "<sp>", "_")

# Shares of the probability of a model's common words that a vocabulary can spell.
USELESS_BELOW = 0.5
DOUBTFUL_BELOW = 0.9


class ModelFit(NamedTuple):
    """It is stored in Keras configurations."""

    unit: str
    case: str
    space_name: str  # The word for the separator, in a model of tokens.

    def spellings(self, vocabulary: Vocabulary) -> list[bytes]:
        def spell(token: str, piece: bytes) -> bytes:
            if self.unit == "token" and piece == b" ":
                return self.space_name.encode()
            text = token if self.unit == "token" and piece else text_of(piece)
            return CASES[self.case](text).encode(errors="surrogateescape")

        return list(map(spell, vocabulary.tokens, vocabulary._spelling.pieces))


class _Fitter:
    def __init__(self, vocabulary: Vocabulary, common_words: Mapping[str, float]) -> None:
        self._vocabulary, self._alphabet, self._words = (
            vocabulary,
            Alphabet(vocabulary),
            common_words,
        )
        names = (vocabulary.word_separator or "", *SPACE_NAMES)
        self._space_name = next((name for name in names if name in common_words), "")

    def _share(self, counts: Callable[[str], bool]) -> float:
        counted = sum(math.exp(score) for word, score in self._words.items() if counts(word))
        return counted / (sum(map(math.exp, self._words.values())) or 1)

    def coverage(self, fit: ModelFit) -> float:
        if fit.unit == "token":
            return self._share(set(map(text_of, fit.spellings(self._vocabulary))).__contains__)
        letters = set(CASES[fit.case]("".join(self._alphabet.letters)))
        return self._share(lambda word: not self._alphabet.lacks(word, letters))

    def best(self, unit: str) -> ModelFit:
        # The model's own case wins ties, which folds tokens that have both.
        cases = (case_of("".join(self._words)), *CASES)
        return max((ModelFit(unit, case, self._space_name) for case in cases), key=self.coverage)

    def guess_unit(self) -> str:
        # Only a model of tokens has a word for a boundary, or in WordPiece for its absence.
        marked = self._share(lambda x: x == self._space_name or x.startswith(("▁", "##"))) > 0.02
        of_tokens = marked and self.coverage(self.best("token")) > USELESS_BELOW
        return "token" if of_tokens or not self._alphabet.has_word_boundary else "word"

    def complaint(self, fit: ModelFit, usable: float) -> str:
        letters = set("".join(self._alphabet.letters).lower())
        cause = "it has other characters"
        if fit.unit == "token" and self._share(lambda word: len(word) > 1) > 1 - DOUBTFUL_BELOW:
            cause = "its words are not single tokens"
            if not self._alphabet.has_word_boundary:
                cause += ", and the vocabulary has no word separator"
        elif self._share(lambda word: set(word.lower()) <= letters) > usable + 0.05:
            cause = "it mixes upper and lower letter case, and the tokens have only one"
        return (
            f"The vocabulary can spell {usable:.0%} of the language model, by the probability of "
            f"its common words such as {list(self._words)[:5]}: {cause}."
        )


def fit_model(vocabulary: Vocabulary, model_tables: tf.Tensor, unit: str) -> ModelFit:
    """Chooses the unit and the letter case under which most of the model is of use."""
    fitter = _Fitter(vocabulary, tables.describe(model_tables).common_words)
    fit = fitter.best(fitter.guess_unit() if unit == "auto" else unit)
    usable = fitter.coverage(fit)
    if usable < USELESS_BELOW:
        raise ValueError(fitter.complaint(fit, usable))
    if usable < DOUBTFUL_BELOW:
        warnings.warn(fitter.complaint(fit, usable), stacklevel=5)
    return fit
