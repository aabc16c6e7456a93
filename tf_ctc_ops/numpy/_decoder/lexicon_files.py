"""Reads lexicon files, whose lines hold words alone, or a word and its spelling."""

import collections
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from tf_ctc_ops._base import arguments, files
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.special_tokens import is_special


class Entry(NamedTuple):
    word: str  # It is empty for silence and for noises.
    spelling: list[str]  # It is empty if the file gives none.
    log_prob: float = 0  # That the word is spoken in this way.


# Kaldi marks a phone as a word's beginning, end, inside or single one.
POSITION = re.compile("(?<=.)_[BEIS]$")
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?")
# CMUdict's phonemes, with or without their stress.
_ARPABET = re.compile(
    r"(A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?|[CDHSTZJ]H|NG|[BDFGKLMNPRSTVWYZ]|SIL|SPN|NSN"
)
# A spelling draws on a small set of symbols, and a list of phrases does not.
_MOST_PHONEMES = 400
_USES_OF_EACH_PHONEME = 20


def written_form(spelling: Sequence[str]) -> str:
    """The letters of a spelling, without word boundaries and Kaldi's position suffixes."""
    pieces = (re.sub(r"^##|(?<=.)(_[BEIS]|@@)$|</w>$|^<space>$", "", piece) for piece in spelling)
    return re.sub("[|▁Ġ_ ]", "", "".join(pieces)).lower()


def _spells_its_word(fields: Sequence[str]) -> bool:
    return written_form(fields[1:]) == written_form(fields[:1])


def _are_phones(fields: Sequence[str]) -> bool:
    letters = sum(unicodedata.category(x) in ("Ll", "Lu") for x in "".join(fields))
    return len(fields) > 1 and len(fields) <= letters <= 1.5 * len(fields)


def _has_spellings(lines: list[list[str]], alphabet: Alphabet) -> bool:
    """Whether the fields after a line's first are its spelling, and not more words of a phrase."""

    def mostly(holds: Sequence[bool]) -> bool:
        return 2 * sum(holds) > len(holds)

    if not mostly([len(fields) > 1 for fields in lines]):
        return False
    if mostly([_spells_its_word(fields) for fields in lines]):
        return True
    uses = collections.Counter(symbol for fields in lines for symbol in fields[1:])
    # A few odd lines must not turn all the spellings into words.
    tails = [fields[1:] for fields in lines if len(fields) > 1]
    if mostly([all(map(_ARPABET.fullmatch, tail)) for tail in tails]) and len(uses) > 1:
        return True
    # Phones are hardly longer than letters, though accents and length marks follow some.
    if mostly([_are_phones(fields[1:]) and len(fields[0]) > 1 for fields in lines]):
        return True
    # In a phrase, any word may come first, so symbols that never do are no words.
    first_words = {fields[0] for fields in lines}
    are_tokens = mostly([all(map(alphabet.has_token, tail)) for tail in tails])
    if are_tokens and (len(uses) > 1 or alphabet.lacks(alphabet.fit("".join(first_words)))):
        return True
    is_small_set = len(uses) <= min(_MOST_PHONEMES, uses.total() / _USES_OF_EACH_PHONEME)
    return is_small_set and len(first_words) > 2 * len(uses)


def _count_numbers(row: Sequence[str], alphabet: Alphabet) -> int:
    """Kaldi and MFA put up to four numbers between a word and its spelling, which may be digits."""
    count = 0
    while count < min(4, len(row) - 2) and _NUMBER.fullmatch(field := row[1 + count]):
        if field.isdigit() and (alphabet.has_token(field) or _spells_its_word(row)):
            break
        count += 1
    return count


def _entry(row: Sequence[str], numbers: int, alphabet: Alphabet) -> Entry:
    probability = float(row[1]) if numbers else 1
    # CMUdict numbers a word's further pronunciations, and icefall's #1 tells homophones apart.
    word, spelling = re.sub(r"(?<=.)\([0-9]+\)$", "", row[0]), list(row[1 + numbers :])
    if spelling and re.fullmatch("#[0-9]+", spelling[-1]) and not alphabet.has_token(spelling[-1]):
        spelling.pop()
    is_noise = is_special(word) or word.upper() == "!SIL" or bool(re.fullmatch(r"\{[A-Z]+\}", word))
    return Entry(
        "" if is_noise else word, spelling, math.log(probability) if 0 < probability < 1 else 0
    )


def _fields(line: str) -> list[str]:
    """What stands before a tab is one field, since it may be a phrase such as "new york"."""
    before, tab, after = line.partition("\t")
    words = before.split()
    if not tab or _NUMBER.fullmatch(words[-1]):
        return line.split()
    return [" ".join(words), *after.split()]


def read_entries(path: files.FilePath, alphabet: Alphabet) -> list[Entry]:
    """Reads the lexicons of flashlight, Kaldi, MFA, icefall and CMUdict, and lists of words."""
    lines = [line.strip() for line in files.split_lines(files.read_text(path))]
    # CMUdict has comments, both on lines of their own and after a spelling.
    lines = [re.sub(r" # \w.*", "", line) for line in lines if line and not line.startswith(";;;")]
    rows = list(map(_fields, lines))
    is_counted = all(len(row) > 1 and _NUMBER.fullmatch(row[-1]) for row in rows)
    if rows and is_counted and not all(map(_spells_its_word, rows)):
        if not alphabet.lacks(rows[0][-1]) and "\t" not in lines[0]:
            arguments.warn(
                f"The numbers that end the lines of {path}, as in {lines[0]!r}, were taken for "
                "counts. If they are words, pass the lines as a list."
            )
        return [Entry(word, []) for row in rows for word in row[:-1]]
    numbers = [_count_numbers(row, alphabet) for row in rows]
    entries = [_entry(row, count, alphabet) for row, count in zip(rows, numbers, strict=True)]
    spelled = [[x.word, *(POSITION.sub("", y) for y in x.spelling)] for x in entries if x.word]
    has_probabilities = rows and all(x and "." in y[1] for x, y in zip(numbers, rows, strict=True))
    if not has_probabilities and not _has_spellings(spelled, alphabet):
        return [Entry(word, []) for line in lines for word in line.split("\t")[0].split()]
    return entries
