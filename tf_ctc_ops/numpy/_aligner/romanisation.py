"""Writes words in Latin letters, for a model that has no others."""

import functools
import importlib.util
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from tf_ctc_ops._base import arguments


@functools.cache
def _romaniser() -> Any:
    import uroman

    return uroman.Uroman()


def _is_latin(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith("LATIN")


def pairs_for(words: Sequence[str], spellings: Iterable[bytes]) -> list[str]:
    """Gives each word and then its romanisation, or warns that the words cannot be placed."""
    letters = set(filter(str.isalpha, b" ".join(spellings).decode(errors="ignore")))
    is_latin_model = sum(map(_is_latin, letters)) > 0.9 * len(letters)
    others = [x for x in dict.fromkeys(words) if not all(map(_is_latin, filter(str.isalpha, x)))]
    if is_latin_model and others and importlib.util.find_spec("uroman"):
        return [x for word in others for x in (word, _romaniser().romanize_string(word))]
    advice = " To romanise them, as MMS's aligner needs: pip install uroman"
    arguments.warn(
        f"The vocabulary cannot spell {len(words)} words, such as {list(words[:3])}, so sentences "
        f"of little else count as unspoken.{advice * (is_latin_model and bool(others))}"
    )
    return []
