"""Prints cc/text/unicode_table.inc, from the Unicode data that Python has.

The C++ layers below cc/tf depend on no library, so they cannot ask ICU.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable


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


def mark_runs() -> list[list[int]]:
    """Runs of [first, last] for punctuation, symbols and spaces."""
    runs: list[list[int]] = []
    for code in range(sys.maxunicode + 1):
        if unicodedata.category(chr(code))[0] not in "PSZ":
            continue
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return runs


def print_array(declaration: str, rows: Iterable[list[int]]) -> None:
    items = " ".join("{" + ",".join(map(str, row)) + "}," for row in rows)
    print(f"constexpr {declaration}[] = {{\n{textwrap.fill(items, 100)}\n}};")


if __name__ == "__main__":
    print(f"// Made by tools/make_unicode_table.py from Unicode {unicodedata.unidata_version}.")
    print("// clang-format off")
    print_array("CaseRun kToLower", case_runs(str.lower))
    print_array("CaseRun kToUpper", case_runs(str.upper))
    print_array("Run kMarks", mark_runs())
    print("// clang-format on")
