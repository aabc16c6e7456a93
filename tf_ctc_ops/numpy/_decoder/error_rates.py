"""Word and character error rates against a development set's transcripts."""

import functools
from collections.abc import Sequence
from typing import Any

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

METRICS = ("wer", "cer")


def edit_distance(found: Sequence[str], truth: Sequence[str]) -> int:
    """Myers's bit-parallel algorithm (1999). A bit stands for a place in `truth`."""
    places: dict[str, int] = {}
    for place, unit in enumerate(truth):
        places[unit] = places.get(unit, 0) | 1 << place
    every = (1 << len(truth)) - 1
    # These say where a column of the usual table is one more, or one less, than in the row above.
    rises, falls = every, 0
    for unit in found:
        matches = places.get(unit, 0) | falls
        same = (((matches & rises) + rises) ^ rises) | matches
        gains, losses = (falls | ~(same | rises)) << 1 | 1, (rises & same) << 1
        rises, falls = (losses | ~(same | gains)) & every, gains & same & every
    return len(found) + rises.bit_count() - falls.bit_count()


class ErrorRates:
    def __init__(
        self, vocabulary: Vocabulary, pronounces: bool, transcripts: Any, rows: int
    ) -> None:
        texts, alphabet = arguments.as_strings("transcripts", transcripts), vocabulary._alphabet()
        if rows != len(texts):
            raise ValueError(f"there are {rows} rows of logits, but {len(texts)} transcripts")
        if not pronounces:
            texts = list(map(alphabet.fit, texts))
            if lacking := alphabet.lacks(" ".join(texts)):
                arguments.warn(
                    f"No token spells {sorted(lacking)[:20]}, so the transcripts go without."
                )
            dropped = {ord(x): " " if x in "-/\N{EN DASH}\N{EM DASH}" else None for x in lacking}
            texts = [text.translate(dropped) for text in texts]
        self._has_words = alphabet.has_word_boundary or pronounces
        self.truths = [(" " if self._has_words else "").join(text.split()) for text in texts]
        if not "".join(texts).strip():
            raise ValueError("the transcripts have no words")
        # Most rows come out the same in many trials.
        self._edits = functools.cache(self._count_edits)

    def _units(self, text: str, metric: str) -> Sequence[str]:
        """Without word boundaries, the characters count as words."""
        if metric == "wer" and self._has_words:
            return text.split()
        return (" " if self._has_words else "").join(text.split())

    def _count_edits(self, found: str, truth: str, metric: str) -> tuple[int, int]:
        wanted = self._units(truth, metric)
        return edit_distance(self._units(found, metric), wanted), len(wanted)

    def of(self, texts: Sequence[str], metric: str) -> float:
        counts = [self._edits(*pair, metric) for pair in zip(texts, self.truths, strict=True)]
        return sum(edits for edits, _ in counts) / sum(units for _, units in counts)
