"""Reads a set of real emissions, and scores transcripts against it.

The file is an .npz with `logits` [sum of T, C], `lengths`, `transcripts`, `vocabulary` (with "|"
between words, and special tokens in angle brackets) and `blank_index`.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf


class SpeechData:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.lengths = arrays["lengths"]
            self.rows = np.split(arrays["logits"].astype(np.float32), np.cumsum(self.lengths)[:-1])
            self.transcripts: list[str] = arrays["transcripts"].tolist()
            self.tokens: list[str] = arrays["vocabulary"].tolist()
            self.blank = int(arrays["blank_index"])
        longest = self.lengths.max()
        self.time_major = np.stack(
            [np.pad(row, [(0, longest - len(row)), (0, 0)]) for row in self.rows], axis=1
        )

    def text(self, classes: Iterable[int]) -> str:
        tokens = (self.tokens[c] for c in classes)
        return "".join(token for token in tokens if token[0] != "<").replace("|", " ")

    def word_error_rate(self, texts: Sequence[str]) -> float:
        """In percent."""
        guesses, truths = (tf.strings.split(x) for x in (texts, self.transcripts))
        edits = tf.edit_distance(guesses.to_sparse(), truths.to_sparse(), normalize=False)
        return 100 * float(tf.reduce_sum(edits)) / int(tf.size(truths))
