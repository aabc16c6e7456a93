"""Prints cc/unicode/unicode_table.inc, from the Unicode data that Python has.

The C++ layers below cc/tf depend on no library, so they cannot ask ICU.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator

ACCENTS = range(0x300, 0x370)
# Unicode does not decompose these letters, but people write them so when they lack the key.
PLAIN_FORMS = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "þ": "th", "ð": "d"}
PLAIN_FORMS |= {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "\N{MODIFIER LETTER APOSTROPHE}": "'"}


def case_runs(convert: Callable[[str], str]) -> list[list[int]]:
    """Runs of [first, last, stride, shift], for the mappings from one character to one."""
    runs: list[list[int]] = []
    for code in range(sys.maxunicode + 1):
        other = convert(chr(code))
        if len(other) != 1 or not (shift := ord(other) - code):
            continue
        if runs and runs[-1][3] == shift:
            first, last, stride, _ = runs[-1]
            if code - last == stride or (first == last and code - last == 2):
                runs[-1] = [first, code, code - last, shift]
                continue
        runs.append([code, code, 1, shift])
    return runs


def category_runs(*categories: str) -> list[list[int]]:
    """Runs of [first, last] for the general categories that start with one of those given."""
    runs: list[list[int]] = []
    for code in range(sys.maxunicode + 1):
        if not unicodedata.category(chr(code)).startswith(categories):
            continue
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return runs


def decompositions() -> Iterator[list[int]]:
    """Rows of [character, one or two others]. Applying them again and again gives NFD."""
    for code in range(0x80, 0x10000):
        if (parts := unicodedata.decomposition(chr(code))) and not parts.startswith("<"):
            yield [code, *(int(part, 16) for part in parts.split())]


def folds() -> Iterator[list[int]]:
    """Rows of [character, up to three others], where folding does more than lower the case."""
    for code in range(0x80, 0x10000):
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN" or character != unicodedata.normalize(
            "NFD", character
        ):
            continue
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        folded = "".join(PLAIN_FORMS.get(x, x) for x in folded if ord(x) not in ACCENTS)
        if 0 < len(folded) <= 3 and folded != character.lower():
            yield [code, *map(ord, folded)]


def print_array(declaration: str, rows: Iterable[list[int]]) -> None:
    items = " ".join("{" + ",".join(map(str, row)) + "}," for row in rows)
    print(f"constexpr {declaration}[] = {{\n{textwrap.fill(items, 100)}\n}};")


if __name__ == "__main__":
    print(f"// Made by tools/make_unicode_table.py from Unicode {unicodedata.unidata_version}.")
    print("// clang-format off")
    print_array("CaseRun kToLower", case_runs(str.lower))
    print_array("CaseRun kToUpper", case_runs(str.upper))
    print_array("Run kPunctuation", category_runs("P", "S", "Z"))
    print_array("Run kCombining", category_runs("M", "Cf", "Cc"))
    print_array("Run kNumerals", category_runs("N"))
    print_array("Run kDigits", category_runs("Nd"))
    print_array("Run kLettersAndNumerals", category_runs("L", "N"))
    print_array("Run kOpeningPunctuation", category_runs("Ps", "Pi"))
    print_array("Replacement kDecompositions", decompositions())
    print_array("Replacement kFolds", folds())
    print("// clang-format on")
