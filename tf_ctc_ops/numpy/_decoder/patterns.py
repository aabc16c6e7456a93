"""Turns each form of `pattern` into the source of a regular expression."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet

Pattern: TypeAlias = Any
"""A regular expression, as text or compiled, or a list or set of whole texts."""

_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.DOTALL: "s", re.VERBOSE: "x"}


def _of_texts(given: Any, alphabet: Alphabet) -> str:
    texts = set(arguments.as_strings("pattern", given))
    if not texts:
        raise ValueError('pattern is an empty list, which no text matches; "" stands for none')
    packed = native.pack(map(str.encode, texts))
    lines = native.library().TfCtcPrivateListPattern(alphabet.handle, packed)
    source, *lost = lines.decode().split("\n")
    if lost and len(texts) > 1:
        arguments.warn(
            f"{len(lost)} of the pattern's {len(texts)} texts can never be read, such as "
            f"{lost[0]!r}. They have a character that no token spells. A list holds whole texts; "
            "for a regular expression in each row, pass row_patterns."
        )
    return source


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


def each_row(row_patterns: Any, pattern: Pattern, rows: int | None) -> list[Pattern]:
    """Checks `row_patterns`, and the number of rows if it is known."""
    if pattern is not None:
        raise ValueError("give either pattern, which holds for all rows, or row_patterns")
    listed = arguments.as_plain(row_patterns)
    if not isinstance(listed, (list, tuple)):
        raise TypeError(
            f"row_patterns must be a list with a pattern for each row, but is a "
            f"{type(row_patterns).__name__}"
        )
    if rows not in (None, len(listed)):
        raise ValueError(f"there are patterns for {len(listed)} rows, but the batch size is {rows}")
    return list(listed)
