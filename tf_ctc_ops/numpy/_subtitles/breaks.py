"""How wide a text is on a screen, and how good each place is for breaking it."""

import math
import re
import unicodedata
from collections.abc import Sequence

from tf_ctc_ops.numpy._subtitles.timed_words import TimedWord

# These are costs. A break at an ordinary space costs 1, and one after a comma nothing.
_AFTER_SHORT_WORD = 0.3  # Such a word is mostly an article or a preposition.
_BESIDE_PUNCTUATION = 3.0
_INSIDE_A_NAME = 3.0
_MAYBE_INSIDE_A_WORD = 4.0
NEVER = math.inf

# A pause of this many seconds is as good as a comma.
_CLEAR_PAUSE = 0.4

_ENDS_CLAUSE = re.compile(
    r"([,;:!?.…\u2013-\u2015、。\uff01\uff0c\uff1a\uff1b\uff1f،؛؟।]|\s-|--)\W*$"
)
_HIRAGANA, _KATAKANA = "[\u3041-\u309f]", "[\u30a1-\u30ff\uff66-\uff9f]"
_HAN = "[\u3400-\u9fff\U00020000-\U0003ffff]"
# Without a dictionary, two letters must tell whether a word or at least a syllable ends between
# them. Each row matches the text before the place and after it, and the first that fits counts.
_WITHOUT_A_SPACE = [
    (re.compile(f"({before})$"), re.compile(after), cost)
    for before, after, cost in [
        (".", "[ぁぃぅぇぉっゃゅょんァィゥェォッャュョンー々]", NEVER),
        (_KATAKANA, _KATAKANA, NEVER),
        ("[っッおご]", ".", NEVER),
        ("を", ".", 1),
        (f"{_HIRAGANA}|[」』\uff09》”]", f"(?!{_HIRAGANA})", 1),
        (".", "[「『\uff08《“]", 1),
        (f"{_HIRAGANA}", ".", 2 * _MAYBE_INSIDE_A_WORD),
        (".", _HIRAGANA, NEVER),
        (r"\d", ".", NEVER),
        ("[的了着吗呢吧]", ".", 2),
        (f"{_HAN}|{_KATAKANA}", ".", _MAYBE_INSIDE_A_WORD),
        (".", f"{_HAN}|{_KATAKANA}", 2),
        # Thai and Lao write some vowels before a syllable's consonant, and end it with others.
        ("[เ-ไເ-ໄ]", ".", NEVER),
        (".", "[เ-ไເ-ໄ]", 2),
        ("[ะำๆະຳໆ]", "[ก-ฮກ-ຮ]", _MAYBE_INSIDE_A_WORD),
        ("[\u0f0b\u0f0d]", ".", 1),  # Tibetan marks the end of each syllable.
        # In Burmese and Khmer, a consonant with a vowel starts a syllable, unless it is stacked.
        ("[\u1039\u17d2]", ".", NEVER),
        (
            ".",
            "[\u1000-\u1021][\u102b-\u1032\u103b-\u103e]|[\u1780-\u17a2][\u17b6-\u17c5\u17d2]",
            _MAYBE_INSIDE_A_WORD,
        ),
    ]
]


def width_of(text: str) -> int:
    """Counts columns: two for a Chinese character, and none for an accent."""
    if text.isascii():
        return len(text)
    visible = (x for x in text if unicodedata.category(x) not in ("Mn", "Me", "Cf"))
    composed = unicodedata.normalize("NFC", "".join(visible))
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in composed)


def cost_between(before: TimedWord, after: TimedWord) -> float:
    pause = min((after.start - before.end) / _CLEAR_PAUSE, 1)
    # Inside a sentence, a lone full stop is that of a title, an initial or an ordinal.
    if re.search(r"\w\.$", before.text):
        return _INSIDE_A_NAME * (1 - pause)
    if _ENDS_CLAUSE.search(before.text):
        return 0
    if after.follows_space:
        return (1 + _AFTER_SHORT_WORD * (len(before.text) <= 3)) * (1 - pause)
    rules = (x for a, b, x in _WITHOUT_A_SPACE if a.search(before.text[-1]) and b.match(after.text))
    return next(rules, NEVER) * (1 - pause) if pause < 1 else 0


def costs_of(words: Sequence[TimedWord]) -> list[float]:
    """The cost of a break before each word, and at the end. No word should be left by itself."""
    costs = [0, *map(cost_between, words, words[1:]), 0]
    is_clear = [cost == 0 for cost in costs]
    return [
        cost and cost + _BESIDE_PUNCTUATION * min(cost, 1) * (is_clear[i - 1] or is_clear[i + 1])
        for i, cost in enumerate(costs)
    ]
