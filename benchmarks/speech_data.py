"""Reads a set of real emissions, and scores transcripts against it.

The file is an .npz with `lengths`, `transcripts`, `vocabulary`, `blank_index` and the rows' frames
end to end. They are either `logits` [sum of T, C], or the `log_probs` of each frame's best
`classes` with one value for all the `rest`.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc


def _frames_of(arrays: Mapping[str, Any]) -> Any:
    if "logits" in arrays:
        return arrays["logits"].astype(np.float32)
    frames = np.repeat(arrays["rest"].astype(np.float32)[:, None], len(arrays["vocabulary"]), 1)
    np.put_along_axis(frames, arrays["classes"].astype(int), arrays["log_probs"], 1)
    return frames


def _percent_wrong(guesses: tf.RaggedTensor, truths: tf.RaggedTensor) -> float:
    edits = tf.edit_distance(guesses.to_sparse(), truths.to_sparse(), normalize=False)
    return 100 * float(tf.reduce_sum(edits)) / int(tf.size(truths))


class SpeechData:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.lengths, frames = arrays["lengths"], _frames_of(arrays)
            self.transcripts: list[str] = arrays["transcripts"].tolist()
            self.tokens: list[str] = arrays["vocabulary"].tolist()
            self.blank = int(arrays["blank_index"])
        self.rows = np.split(frames, np.cumsum(self.lengths)[:-1])
        self.ragged = tf.RaggedTensor.from_row_lengths(frames, self.lengths.astype(np.int64))
        self.vocabulary = ctc.Vocabulary(self.tokens, self.blank)

    def time_major(self) -> Any:
        return self.ragged.to_tensor().numpy().transpose(1, 0, 2).copy()

    def text(self, classes: Iterable[int]) -> str:
        return str(self.vocabulary.decode([[int(c) for c in classes]]).numpy()[0].decode())

    def word_error_rate(self, texts: Sequence[str]) -> float:
        """In percent."""
        return _percent_wrong(*(tf.strings.split(x) for x in (texts, self.transcripts)))

    def error_rates(self, texts: Sequence[str]) -> str:
        """Of words and of characters, in percent."""
        characters = (tf.strings.unicode_split(x, "UTF-8") for x in (texts, self.transcripts))
        return f"{self.word_error_rate(texts):.1f}, {_percent_wrong(*characters):.1f}"
