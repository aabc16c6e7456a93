"""Builds a lexicon's tables from a list, a dict or a file."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._decoder import lexicon_files
from tf_ctc_ops.numpy._decoder.lexicon_files import Entry
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

Lexicon: TypeAlias = Iterable[str] | Mapping[str, Any] | os.PathLike[str] | str


def _warn_of_unspelled(unspelled: Sequence[str]) -> None:
    if unspelled:
        arguments.warn(
            f"The tokens cannot spell {len(unspelled)} of the lexicon's words, such as "
            f"{unspelled[:5]}."
        )


def _spellings_in(value: Any, alphabet: Alphabet) -> list[list[str]]:
    """A dict's value is a list of spellings or one spelling. Anything else, as a count, is none."""
    if isinstance(value, str):
        return [value.split()]
    if not isinstance(value, (list, tuple)) or not value:
        return [[]]
    if all(isinstance(token, str) and alphabet.has_token(token) for token in value):
        return [list(value)]
    return [
        x.split() if isinstance(x, str) else arguments.as_strings("a spelling", x) for x in value
    ]


def _entries(lexicon: Lexicon, alphabet: Alphabet) -> list[Entry]:
    if isinstance(lexicon, (str, os.PathLike)):
        return lexicon_files.read_entries(lexicon, alphabet)
    keys = arguments.as_strings("lexicon", lexicon)
    values = lexicon.values() if isinstance(lexicon, Mapping) else itertools.repeat(None)
    return [
        (word, spelling)
        for key, value in zip(keys, values, strict=False)
        for spelling in _spellings_in(value, alphabet)
        for word in ([key] if spelling else key.split())
    ]


def _build(words: Iterable[str], spellings: Iterable[list[int]], needs_separator: bool) -> Array:
    classes = native.pack(np.array(x, np.int32).tobytes() for x in spellings)
    packed = native.pack(map(str.encode, words))
    return np.frombuffer(
        native.library().TfCtcPrivateBuildLexicon(packed, classes, needs_separator), np.int64
    )


def _word_list(words: list[str], alphabet: Alphabet) -> Array:
    words = alphabet.fit(" ".join(words)).split(" ")
    lacking = alphabet.lacks(" ".join(words))
    unspelled = [word for word in words if not lacking.isdisjoint(word) and alphabet.lacks(word)]
    if len(unspelled) == len(words):
        raise ValueError(f"the tokens spell no word of the lexicon, such as {words[0]!r}")
    _warn_of_unspelled(unspelled)
    return _build(words, [], False)


class _Speller:
    def __init__(self, vocabulary: Vocabulary, alphabet: Alphabet) -> None:
        self._vocabulary, self._ids = vocabulary, alphabet.token_ids
        self.needs_separator = False

    def _is_separator(self, symbol: str) -> bool:
        if symbol not in self._ids:
            return symbol == "|"
        return self._vocabulary._spellings()[self._ids[symbol]] == b" "

    def classes(self, spelling: Sequence[str]) -> list[int] | None:
        """None if a symbol is no token, not even without its stress as CMUdict marks it."""
        if len(spelling) > 1 and self._is_separator(spelling[-1]):
            self.needs_separator |= spelling[-1] in self._ids
            spelling = spelling[:-1]
        symbols = [x if x in self._ids else x.rstrip("012") for x in spelling]
        if not symbols or not all(x in self._ids for x in symbols):
            return None
        classes = [self._ids[x] for x in symbols]
        return None if self._vocabulary.blank_index in classes else classes


def build_tables(lexicon: Lexicon, vocabulary: Vocabulary) -> tuple[Array, bool]:
    """Also says whether it is a pronouncing lexicon, and not a list of words."""
    alphabet = vocabulary._alphabet()
    if not (entries := _entries(lexicon, alphabet)):
        raise ValueError("the lexicon has no words")
    speller = _Speller(vocabulary, alphabet)
    found = [(word, spelling, speller.classes(spelling)) for word, spelling in entries]
    usable = [(word, spelling, classes) for word, spelling, classes in found if classes]
    unusable = [(word, spelling) for word, spelling, classes in found if not classes]
    if isinstance(lexicon, Mapping) and unusable and any(spelling for _, spelling in entries):
        word, spelling = unusable[0]
        raise ValueError(f"the lexicon's spelling {spelling} of {word!r} is not a list of tokens")
    # Spellings in another model's units, or in the words' own letters, add nothing to the words.
    if len(usable) <= len(unusable) or all(
        lexicon_files.written_form(spelling) == lexicon_files.written_form([word])
        for word, spelling, _ in usable
    ):
        return _word_list([word for word, _ in entries], alphabet), False
    _warn_of_unspelled([word for word, _ in unusable])
    words, _, classes = zip(*usable, strict=True)
    return _build(words, classes, speller.needs_separator), True
