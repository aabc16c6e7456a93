"""Turns each form of `pattern` into the source of a regular expression."""

import re
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any, TypeAlias

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

Pattern: TypeAlias = Any
"""A regular expression, as text or compiled, or a list or set of whole texts."""

_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.DOTALL: "s", re.VERBOSE: "x"}


def _of_texts(given: Any, alphabet: Alphabet) -> str:
    texts = sorted(set(arguments.as_strings("pattern", given)))
    if not texts:
        raise ValueError('pattern is an empty list, which no text matches; "" stands for none')
    lacking = set(alphabet.lacks(" ".join(texts)))
    lost = [x for x in texts if x != " ".join(x.split()) or not lacking.isdisjoint(x)]
    if 0 < len(lost) < len(texts):
        arguments.warn(
            f"{len(lost)} of the pattern's {len(texts)} texts can never be read, such as "
            f"{lost[0]!r}. They have a character that no token spells, or a space at an end or "
            "two in a row."
        )
    return "|".join(map(re.escape, texts)) or "()"


def source_of(pattern: Pattern, alphabet: Alphabet) -> str:
    """The source is empty for no pattern."""
    if isinstance(pattern, re.Pattern):
        flags = "".join(letter for flag, letter in _FLAGS.items() if pattern.flags & flag)
        return (f"(?{flags})" if flags else "") + (source_of(pattern.pattern, alphabet) or "()")
    pattern = arguments.as_plain(pattern)
    if isinstance(pattern, (str, bytes)):
        return arguments.as_strings("pattern", [pattern])[0].replace("\0", r"\x00")
    if isinstance(pattern, Mapping) or not hasattr(pattern, "__iter__"):
        raise TypeError(
            "pattern must be a regular expression or a list of texts, but is a "
            f"{type(pattern).__name__}"
        )
    return source_of(_of_texts(pattern, alphabet), alphabet)


def differs_by_row(pattern: Pattern) -> bool:
    """In a call on a batch, a list has a pattern for each row, and a set has whole texts."""
    is_one = isinstance(pattern, (str, bytes, AbstractSet, Mapping))
    return not is_one and hasattr(pattern, "__len__") and getattr(pattern, "ndim", 1) > 0


def check_rows(patterns: int, rows: int) -> None:
    if patterns != rows:
        raise ValueError(
            f"there are patterns for {patterns} rows, but the batch size is {rows}. To give all "
            "rows the same whole texts, pass those as a set."
        )
