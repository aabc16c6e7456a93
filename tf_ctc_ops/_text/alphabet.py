"""Fits lexicons and hotwords to what a vocabulary can spell."""

import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable

import tensorflow as tf

from tf_ctc_ops._base import files
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

CASES: dict[str, Callable[[str], str]] = {"same": str, "upper": str.upper, "lower": str.lower}


def text_of(piece: bytes) -> str:
    return piece.decode(errors="surrogateescape")


def case_of(text: str) -> str:
    return "upper" if text.isupper() else "lower" if text.islower() else "same"


def _listed(name: str, texts: Iterable[str | bytes]) -> list[str]:
    listed = [text.decode() if isinstance(text, bytes) else text for text in texts]
    if not all(isinstance(text, str) for text in listed):
        raise TypeError(f"{name} must hold strings")
    return listed


class Alphabet:
    def __init__(self, vocabulary: Vocabulary) -> None:
        pairs = list(zip(vocabulary.tokens, map(text_of, vocabulary._spelling.pieces), strict=True))
        # Tokens such as <unk> say nothing about the letters of real words.
        marks = ("<unk>", "[unk]", "<mask>", "[mask]")
        self.letters = set("".join(text for token, text in pairs if token.lower() not in marks))
        self.has_word_boundary = " " in self.letters
        # Byte tokens spell every character, but models write in the case of their other tokens.
        self._has_bytes = any("\udc80" <= letter <= "\udcff" for letter in self.letters)
        self._case = case_of(
            "".join(text for token, text in pairs if not re.fullmatch(r"<.+>|\[.+\]", token))
        )

    def lacks(self, text: str, letters: set[str] | None = None) -> set[str]:
        lacking = set(text) - (letters or self.letters)
        return {x for x in lacking if x.isascii()} if self._has_bytes else lacking

    def _fold(self, text: str) -> str:
        """The text in the vocabulary's letter case and Unicode form, if it has only one."""
        folded = CASES[self._case](text)
        if not self.lacks(folded):
            return folded
        forms = (unicodedata.normalize(form, folded) for form in ("NFC", "NFD"))
        return next((form for form in forms if not self.lacks(form)), folded)

    def fold_tensor(self, texts: tf.Tensor) -> tf.Tensor:
        if self._case == "same":
            return texts
        return (tf.strings.upper if self._case == "upper" else tf.strings.lower)(texts, "utf-8")

    def hotwords(self, phrases: Iterable[str | bytes]) -> list[str]:
        if isinstance(phrases, (str, bytes)):
            raise TypeError(f"hotwords must be a list or a dict of phrases, as in [{phrases!r}]")
        folded = [self._fold(" ".join(phrase.split())) for phrase in _listed("hotwords", phrases)]
        for phrase in folded:
            if lacking := self.lacks(phrase):
                raise ValueError(f"no token spells {min(lacking)!r} in the hotword {phrase!r}")
        return folded

    def lexicon(self, entries: Iterable[str] | os.PathLike[str] | str) -> list[str]:
        if isinstance(entries, (str, os.PathLike)):
            # What follows a tab is a spelling or a count, as in flashlight's lexicons.
            lines = files.split_lines(files.read_text(entries))
            entries = [line.split("\t")[0] for line in lines]
        words = [self._fold(w) for entry in _listed("lexicon", entries) for w in entry.split()]
        if not words:
            raise ValueError("the lexicon has no words")
        unspelled = [word for word in words if self.lacks(word)]
        if len(unspelled) == len(words):
            raise ValueError(f"the tokens spell no word of the lexicon, such as {words[0]!r}")
        if unspelled:
            warnings.warn(
                f"The tokens cannot spell {len(unspelled)} of the lexicon's words, such as "
                f"{unspelled[:5]}.",
                stacklevel=4,
            )
        return words
