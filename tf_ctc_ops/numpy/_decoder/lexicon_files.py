"""Reads lexicon files, whose lines hold words alone, or a word and its spelling."""

import collections
import re
from collections.abc import Sequence

from tf_ctc_ops._base import arguments, files
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.conventions import is_special

Entry = tuple[str, list[str]]
"""A word and its spelling, which is empty if the file gives none."""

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
    pieces = (re.sub(r"^##|(?<=.)_[BEIS]$|^<space>$", "", piece) for piece in spelling)
    return re.sub("[|▁_ ]", "", "".join(pieces)).lower()


def _spells_its_word(fields: Sequence[str]) -> bool:
    return written_form(fields[1:]) == written_form(fields[:1])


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
    # In a phrase, any word may come first, so symbols that never do are no words.
    first_words = {fields[0] for fields in lines}
    are_tokens = mostly([all(map(alphabet.has_token, tail)) for tail in tails])
    if are_tokens and (len(uses) > 1 or alphabet.lacks(alphabet.fit("".join(first_words)))):
        return True
    is_small_set = len(uses) <= min(_MOST_PHONEMES, uses.total() / _USES_OF_EACH_PHONEME)
    return is_small_set and len(first_words) > 2 * len(uses)


def read_entries(path: files.FilePath, alphabet: Alphabet) -> list[Entry]:
    """Reads the lexicons of flashlight, Kaldi, icefall and CMUdict, and lists of words."""
    lines = [line.strip() for line in files.split_lines(files.read_text(path))]
    # CMUdict has comments, both on lines of their own and after a spelling.
    lines = [re.sub(r" # \w.*", "", line) for line in lines if line and not line.startswith(";;;")]
    rows = [line.split() for line in lines]
    # After the word there may be a count, or one of Kaldi's probabilities.
    numbered = [len(row) > 1 and bool(_NUMBER.fullmatch(row[1])) for row in rows]
    is_counted = all(len(row) > 1 and _NUMBER.fullmatch(row[-1]) for row in rows)
    if rows and is_counted and not all(map(_spells_its_word, rows)):
        if not alphabet.lacks(rows[0][-1]) and "\t" not in lines[0]:
            arguments.warn(
                f"The numbers that end the lines of {path}, as in {lines[0]!r}, were taken for "
                "counts. If they are words, pass the lines as a list."
            )
        return [(word, []) for row in rows for word in row[:-1]]
    if all(numbered):
        rows = [[row[0], *row[2:]] for row in rows]
    if not _has_spellings(rows, alphabet):
        return [(word, []) for line in lines for word in line.split("\t")[0].split()]
    entries: list[Entry] = []
    for line, row in zip(lines, rows, strict=True):
        head, tab, _ = line.partition("\t")
        words = head.split() if tab else row[:1]
        # CMUdict numbers a word's further pronunciations. Kaldi lists noises such as <UNK>.
        word = re.sub(r"(?<=.)\([0-9]+\)$", "", words[0])
        if len(words) > 1:
            entries += [(part, []) for part in words]
        elif not is_special(word) and word != "!SIL":
            entries.append((word, row[1:]))
    return entries
