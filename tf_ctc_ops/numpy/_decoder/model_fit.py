"""Decides whether a language model's words are words, characters or a vocabulary's tokens."""

import math
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.numpy._model.tables import OpenedModel
from tf_ctc_ops.numpy._model.token_words import SPACE_WORD, word_for
from tf_ctc_ops.numpy._vocabulary.special_tokens import is_special
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

LM_UNITS = ("auto", "word", "character", "token")
_SPACE_WORDS = (SPACE_WORD, "|", "▁", "<sp>", "_")

# These are shares of the probability of a model's common words.
_USELESS_BELOW = 0.5
_DOUBTFUL_BELOW = 0.9
_NEGLIGIBLE = 0.02
_UNSEGMENTED_ABOVE = 0.3

_LONGEST_WORD = 10  # Few words of a script without spaces have more letters.

# A model with few one-letter words may well be about spoken digits or initials.
_SMALLEST_ALPHABET, _SURE_ALPHABET = 5, 16
# NeMo writes the token with id n as the character with the code 100 + n.
_NEMO_OFFSET = 100


class Fit(NamedTuple):
    """How a language model's words relate to the tokens. It is stored with a search."""

    unit: str  # "word", "character" or "token".
    space_word: str = ""  # What a model of characters or tokens calls a space, if anything.
    is_numbered: bool = False  # Whether its words stand for the tokens' ids, as NeMo's do.

    def unit_words(self, vocabulary: Vocabulary) -> list[str]:
        """See Guides in cc/decoder/scorer.h."""
        if self.unit != "token":
            return [self.space_word] if self.unit == "character" else []
        if self.is_numbered:
            ids = (c - (c > vocabulary.blank_index) for c in range(len(vocabulary)))
            return [chr(_NEMO_OFFSET + n).encode(errors="replace").decode() for n in ids]
        return [
            self.space_word if spelling == b" " else word_for(token) if spelling else ""
            for token, spelling in zip(vocabulary.tokens, vocabulary._spellings(), strict=True)
        ]


def _is_unspaced(word: str) -> bool:
    return native.library().TfCtcPrivateIsUnspaced(ord(word[0]))


class _Fitter:
    def __init__(self, vocabulary: Vocabulary, model: OpenedModel) -> None:
        self._vocabulary, self._alphabet = vocabulary, vocabulary._alphabet()
        self._recorded_unit, words = model.unit, model.common_words
        names = (vocabulary.word_separator or "", *_SPACE_WORDS)
        self._space_word = next((name for name in names if name in words), "")
        self._model, self.doubt = model, ""
        self._words = {
            x: math.exp(score)
            for x, score in words.items()
            if not is_special(x) or x == self._space_word
        }

    def weigh_by_frequency(self) -> None:
        """Smoothing makes the unigrams of rare characters, such as another script's, too likely."""
        words = native.pack(map(str.encode, self._words))
        shares = native.library().TfCtcPrivateFrequencies(self._model.handle, words)
        self._words = dict(zip(self._words, memoryview(shares).cast("f"), strict=True))

    def _share(self, counts: Callable[[str], bool]) -> float:
        counted = sum(share for word, share in self._words.items() if counts(word))
        return counted / total if (total := sum(self._words.values())) else 1

    def coverage(self, fit: Fit) -> float:
        """The share of the model that the vocabulary can write. Punctuation does not count."""
        known = {word.lower() for word in fit.unit_words(self._vocabulary)}

        def can_write(word: str) -> bool:
            letters = "".join(x for x in word if unicodedata.category(x)[0] in "LMN")
            if word.lower() in known or not letters:
                return True
            return fit.unit != "token" and not self._alphabet.lacks(
                self._alphabet.fit(letters), in_any_case=True
            )

        return self._share(can_write)

    def _is_numbered(self, asked: str) -> bool:
        """NeMo numbers only subwords, and the letters from d on are among its numbers."""
        ids = [ord(word[0]) - _NEMO_OFFSET for word in self._words]
        if self._vocabulary.kind == "characters" or set(map(len, self._words)) != {1}:
            return False
        if min(ids) < 0 or max(ids) >= len(self._vocabulary):
            return False
        unspelled = self._share(lambda x: bool(self._alphabet.lacks(x, in_any_case=True)))
        if unspelled > 1 - _DOUBTFUL_BELOW:
            return True
        # The lowest ids are the commonest tokens, so a large model of them has some.
        is_numbered = min(ids) <= 10
        if (
            asked == "auto"
            and not unspelled
            and all(map(str.isalpha, self._words))
            and min(ids) < 26
        ):
            self._name_doubt(*("token", "character")[:: 1 if is_numbered else -1])
        return is_numbered or (
            asked == "token" and not all(map(self._alphabet.has_token, self._words))
        )

    def _name_doubt(self, chosen: str, other: str) -> None:
        names = {"word": "words", "character": "characters", "token": "NeMo's tokens"}
        self.doubt = (
            f"The language model's {len(self._words)} words are single characters. They were read "
            f"as {names[chosen]}, but may be {names[other]}; set lm_unit={chosen!r} or {other!r}."
        )

    def choose(self, asked: str) -> Fit:
        if asked == "word" or (asked == "auto" and self._recorded_unit == "word"):
            return Fit("word")
        if self._recorded_unit in ("character", "token"):
            if asked not in ("auto", self._recorded_unit):
                raise ValueError(
                    f"lm_unit is {asked!r}, but the model's unit is {self._recorded_unit!r}"
                )
            return Fit(self._recorded_unit, self._space_word)
        if asked == "character":
            return Fit(asked, self._space_word)
        if self._is_numbered(asked):
            return Fit("token", is_numbered=True)
        is_no_word = asked == "token" or not self._alphabet.has_word_boundary
        longer = self._share(lambda x: len(x) > 1 and x != self._space_word)
        if asked == "auto" and longer < _NEGLIGIBLE:
            has_alphabet = len(self._words) >= _SURE_ALPHABET or self._space_word
            if is_no_word or has_alphabet or self._share(_is_unspaced) > _USELESS_BELOW:
                return Fit("character", self._space_word)
            has_letters = sum(map(str.isalpha, self._words)) >= _SMALLEST_ALPHABET
            if not self.doubt:
                self._name_doubt(*("character", "word")[:: 1 if has_letters else -1])
            return Fit("character" if has_letters else "word")
        of_tokens = Fit("token", self._space_word)
        # Only a model of tokens has a word for a boundary, or in WordPiece for its absence.
        marked = self._share(
            lambda x: (
                x == self._space_word
                or x.startswith(("▁", "##", "Ġ", "_"))
                or x.endswith(("@@", "</w>"))
            )
        )
        if asked == "token" or (marked > _NEGLIGIBLE and self.coverage(of_tokens) > _USELESS_BELOW):
            return of_tokens
        return of_tokens if is_no_word and not self.needs_no_spaces() else Fit("word")

    def needs_no_spaces(self) -> bool:
        return self._share(_is_unspaced) > _USELESS_BELOW

    def is_unsegmented(self) -> bool:
        return self._share(lambda x: sum(map(_is_unspaced, x)) > _LONGEST_WORD) > _UNSEGMENTED_ABOVE

    def complaint(self, fit: Fit, usable: float) -> str:
        cause = "it has other characters"
        if fit.unit == "token" and self._share(lambda word: len(word) > 1) > 1 - _DOUBTFUL_BELOW:
            cause = "its words are not single tokens"
            if not self._alphabet.has_word_boundary:
                cause += ", and the vocabulary has no word separator"
        return (
            f"The vocabulary can spell {usable:.0%} of the language model, by the probability of "
            f"its common words such as {list(self._words)[:5]}: {cause}."
        )


def fit_model(vocabulary: Vocabulary, model: OpenedModel, unit: str, pronounces: bool) -> Fit:
    """Checks that the model is of use. With a lexicon that `pronounces`, any words are."""
    fitter = _Fitter(vocabulary, model)
    fit = fitter.choose(unit)
    usable = fitter.coverage(fit)
    if pronounces and unit != "token" and (fit.unit != "token" or usable < _DOUBTFUL_BELOW):
        return Fit("word")
    if fitter.doubt:
        arguments.warn(fitter.doubt)
    if fit.unit == "word" and fitter.is_unsegmented():
        arguments.warn(
            "The language model's words are whole phrases of a script without spaces, so it will "
            'hardly help. Estimate it with unit="character", or from text that is cut into words.'
        )
        return fit
    if fit.unit != "word" and usable < _DOUBTFUL_BELOW:
        fitter.weigh_by_frequency()
        usable = fitter.coverage(fit)
    if usable < _USELESS_BELOW:
        raise ValueError(fitter.complaint(fit, usable))
    if usable < _DOUBTFUL_BELOW:
        arguments.warn(fitter.complaint(fit, usable))
    return fit
