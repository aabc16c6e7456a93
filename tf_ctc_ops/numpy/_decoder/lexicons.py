"""Builds a lexicon's tables from a list, a dict or a file."""

import itertools
import os
import re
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

_SILENCE = re.compile(r"[<\[]?(sil|sp|silence)[>\]]?(_[BEIS])?", re.IGNORECASE)


def _warn_of_unspelled(unspelled: Sequence[str], cause: str = "") -> None:
    if unspelled:
        arguments.warn(
            f"The tokens cannot spell {len(unspelled)} of the lexicon's words, such as "
            f"{unspelled[:5]}.{cause}"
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
        Entry(word, spelling)
        for key, value in zip(keys, values, strict=False)
        for spelling in _spellings_in(value, alphabet)
        for word in ([key] if spelling else key.split())
    ]


def _build(
    words: Iterable[str],
    spellings: Iterable[list[int]] = (),
    log_probs: Sequence[float] = (),
    needs_separator: bool = False,
) -> Array:
    classes = native.pack(np.array(x, np.int32).tobytes() for x in spellings)
    scores = np.array(log_probs, np.float32).tobytes()
    packed = native.pack(map(str.encode, words))
    return np.frombuffer(
        native.library().TfCtcPrivateBuildLexicon(packed, classes, scores, needs_separator),
        np.int64,
    )


def _word_list(words: list[str], alphabet: Alphabet) -> Array:
    words = alphabet.fit(" ".join(words)).split(" ")
    lacking = alphabet.lacks(" ".join(words))
    respelled = {
        word: [x for x in " ".join(alphabet.respellings(word)).split() if not alphabet.lacks(x)]
        for word in words
        if not lacking.isdisjoint(word) and alphabet.lacks(word)
    }
    unspelled = [word for word in words if respelled.get(word) == []]
    if len(unspelled) == len(words):
        raise ValueError(f"the tokens spell no word of the lexicon, such as {words[0]!r}")
    _warn_of_unspelled(unspelled)
    words += itertools.chain.from_iterable(respelled.values())
    # Any word may be written in capitals. Without word boundaries an entry is a whole code, though,
    # and its letter case is part of it.
    if alphabet.has_word_boundary:
        words += alphabet.fit(" ".join(words).upper()).split(" ")
    return _build(dict.fromkeys(words))


class _Speller:
    """
    Attributes:
        lacking: the symbols so far for which there was no token.
    """

    def __init__(self, vocabulary: Vocabulary, alphabet: Alphabet) -> None:
        self._vocabulary, self._ids = vocabulary, dict(alphabet.token_ids)
        self._ids.pop(vocabulary.tokens[vocabulary.blank_index])
        self.needs_separator = False
        self.lacking: set[str] = set()

    def _is_separator(self, symbol: str) -> bool:
        if symbol not in self._ids:
            return symbol == "|"
        return self._vocabulary._spellings()[self._ids[symbol]] == b" "

    def _class_of(self, symbol: str, position: str) -> int | None:
        """The tokens may lack CMUdict's stress, and may have or lack Kaldi's positions."""
        if symbol in self._ids:
            return self._ids[symbol]
        bare = lexicon_files.POSITION.sub("", symbol)
        forms = (x + y for x in (bare, bare.rstrip("012")) for y in ("", position) if x)
        found = next((self._ids[x] for x in forms if x in self._ids), None)
        if found is None:
            self.lacking.add(symbol)
        return found

    def classes(self, spelling: Sequence[str]) -> list[int]:
        """It is empty if a symbol is no token."""
        if len(spelling) > 1 and self._is_separator(spelling[-1]):
            self.needs_separator |= spelling[-1] in self._ids
            spelling = spelling[:-1]
        positions = ["_B", *["_I"] * (len(spelling) - 2), "_E"] if len(spelling) > 1 else ["_S"]
        found = list(map(self._class_of, spelling, positions))
        return [] if None in found else [c for c in found if c is not None]

    def silences(self, used: set[int]) -> list[tuple[Entry, list[int]]]:
        """Kaldi's optional silence need not be in the lexicon."""
        names = filter(_SILENCE.fullmatch, self._ids)
        return [(Entry("", [x]), [self._ids[x]]) for x in names if self._ids[x] not in used]

    def comparison(self, entries: Iterable[Entry]) -> str:
        def shown(symbols: Iterable[str]) -> str:
            listed = sorted(symbols)
            return " ".join(listed[:100]) + " ..." * (len(listed) > 100)

        return (
            f"The vocabulary lacks the phones: {shown(self.lacking)}\n"
            f"The lexicon has: {shown({x for entry in entries for x in entry.spelling})}\n"
            f"The vocabulary has: {shown(self._ids)}"
        )


def _is_written_as_spoken(entry: Entry) -> bool:
    return lexicon_files.written_form(entry.spelling) == lexicon_files.written_form([entry.word])


def build_tables(lexicon: Lexicon, vocabulary: Vocabulary) -> tuple[Array, bool]:
    """Also says whether it is a pronouncing lexicon, and not a list of words."""
    alphabet = vocabulary._alphabet()
    entries = _entries(lexicon, alphabet)
    if not (words := [x for x in entries if x.word]):
        raise ValueError("the lexicon has no words")
    speller = _Speller(vocabulary, alphabet)
    found = [(entry, speller.classes(entry.spelling)) for entry in words]
    usable = [(entry, classes) for entry, classes in found if classes]
    unusable = [entry for entry, classes in found if not classes]
    is_unusable = len(usable) <= len(unusable)
    # Spellings in the words' own letters, even in another model's subwords, add nothing to them.
    spelled = [x for x in words if x.spelling] if is_unusable else [x for x, _ in usable]
    spoken = sum(not _is_written_as_spoken(x) for x in spelled)
    if is_unusable and 2 * spoken > len(spelled):
        raise ValueError(
            f"the tokens cannot spell {len(unusable)} of the lexicon's {len(words)} entries. "
            f"To use only its words, pass them as a list.\n{speller.comparison(words)}"
        )
    if isinstance(lexicon, Mapping) and unusable and spelled:
        word, spelling, _ = unusable[0]
        raise ValueError(f"the lexicon's spelling {spelling} of {word!r} is not a list of tokens")
    if is_unusable or not spoken:
        return _word_list([word for x in words for word in x.word.split()], alphabet), False
    _warn_of_unspelled(
        [x.word for x in unusable], f"\n{speller.comparison(words)}" if speller.lacking else ""
    )
    usable += speller.silences({c for _, classes in usable for c in classes})
    usable += [(x, y) for x in entries if not x.word and (y := speller.classes(x.spelling))]
    texts, spellings, log_probs = zip(*((x.word, y, x.log_prob) for x, y in usable), strict=True)
    return _build(texts, spellings, log_probs, speller.needs_separator), True
