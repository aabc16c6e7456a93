"""The characters that a vocabulary can write."""

import functools
import unicodedata
from collections.abc import Callable

import tensorflow as tf

from tf_ctc_ops.numpy._vocabulary.conventions import is_special, is_unknown
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

CASES: dict[str, Callable[[str], str]] = {"same": str, "upper": str.upper, "lower": str.lower}


def text_of(spelling: bytes) -> str:
    """A byte token that is no whole character becomes a lone surrogate."""
    return spelling.decode(errors="surrogateescape")


def case_of(text: str) -> str:
    """The key in `CASES` that leaves the text as it is; "same" if it has both cases or neither."""
    return "upper" if text.isupper() else "lower" if text.islower() else "same"


class Alphabet:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._tokens = vocabulary.tokens
        pairs = list(zip(self._tokens, map(text_of, vocabulary._spellings), strict=True))
        # Tokens such as <unk> say nothing about the letters of real words.
        written = (
            x for token, x in pairs if not is_unknown(token) and token.lower()[1:-1] != "mask"
        )
        self.letters = set("".join(written))
        self.has_word_boundary = " " in self.letters
        # Byte tokens spell every character, but models write in the case of their other tokens.
        self._has_bytes = any("\udc80" <= letter <= "\udcff" for letter in self.letters)
        self.has_subwords = any(len(x.strip()) > 1 for token, x in pairs if not is_special(token))
        self._case = case_of("".join(text for token, text in pairs if not is_special(token)))

    @functools.cached_property
    def token_ids(self) -> dict[str, int]:
        return {token: index for index, token in reversed(list(enumerate(self._tokens)))}

    def has_token(self, token: str) -> bool:
        return token in self.token_ids

    def lacks(self, text: str, letters: set[str] | None = None) -> set[str]:
        """The text's characters that no token spells, or that are not among `letters`."""
        lacking = set(text) - (letters or self.letters)
        return {x for x in lacking if x.isascii()} if self._has_bytes else lacking

    @functools.cached_property
    def _lower_letters(self) -> set[str]:
        return set("".join(letter.lower() for letter in self.letters))

    def lacks_in_any_case(self, text: str) -> set[str]:
        """Like `lacks`, but letter case and white space do not matter."""
        unknown = "".join(x for x in self.lacks(text) if not x.isspace())
        return self.lacks(unknown.lower(), self._lower_letters)

    def fold(self, text: str) -> str:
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
