"""Searches a decoder's weights on a development set."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import checks
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops._text.text_search import Tables, TextSearch

LM_WEIGHTS = (0.15, 0.3, 0.5, 0.7, 1.0, 1.5)
WORD_BONUSES = (-4.0, -2.5, -1.0, 0.0, 1.0, 2.5)
UNKNOWN_PENALTIES = (0.0, 3.0, 7.5, 15.0)
ROWS_AT_ONCE = 64


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tuning:
    weights: dict[str, float]
    word_error_rate: float


def _batches(logits: Any, lengths: Any) -> list[tuple[tf.Tensor, Any]]:
    if not isinstance(logits, (list, tuple)) or lengths is not None:
        return [(checks.as_frames("logits", logits), lengths)]
    batches = []
    for first in range(0, len(logits), ROWS_AT_ONCE):
        rows = [np.asarray(row) for row in logits[first : first + ROWS_AT_ONCE]]
        if any(row.ndim != 2 for row in rows):
            raise ValueError("a list of logits must hold [T, C] arrays")
        frames = [len(row) for row in rows]
        padded = np.stack([np.pad(row, [(0, max(frames) - len(row)), (0, 0)]) for row in rows])
        batches.append((checks.as_frames("logits", padded), frames))
    return batches


def tune(
    search: TextSearch,
    tables: Tables,
    logits: Any,
    transcripts: Any,
    lengths: Any,
    grid: Sequence[Iterable[float]],
    progress: bool,
) -> Tuning:
    def words_of(texts: tf.Tensor) -> tf.SparseTensor:
        # Without word boundaries, the characters count.
        if search.alphabet.has_word_boundary:
            return tf.strings.split(texts).to_sparse()
        return tf.strings.unicode_split(
            tf.strings.regex_replace(texts, r"\s", ""), "UTF-8"
        ).to_sparse()

    batches = _batches(logits, lengths)
    transcripts = tf.convert_to_tensor(transcripts, tf.string)
    checks.check_rank("transcripts", transcripts, 1)
    if (rows := sum(len(batch) for batch, _ in batches)) != len(transcripts):
        raise ValueError(f"there are {rows} rows of logits, but {len(transcripts)} transcripts")
    truth = words_of(search.alphabet.fold_tensor(transcripts))
    if not len(truth.values):
        raise ValueError("the transcripts have no words")

    def errors(point: Sequence[float]) -> int:
        weights = dict(zip(search.weights, point, strict=True))
        texts = [search.decode(tables, *batch, **weights).text[:, 0] for batch in batches]
        edits = tf.edit_distance(words_of(tf.concat(texts, 0)), truth, normalize=False)
        return int(tf.reduce_sum(edits))

    points = [tuple(search.weights.values()), *itertools.product(*grid)]
    trials = progress_bar("Tuning the weights", progress, iterable=points, unit="trial")
    counts = np.array([errors(point) for point in trials])

    # Of equals, the one among the best neighbours is likeliest to hold on other data.
    scaled = np.array(points) / (np.ptp(points, axis=0) + 1e-9)

    def surroundings(trial: np.intp) -> float:
        nearness = np.exp(-np.sum((scaled - scaled[trial]) ** 2, axis=1) / 0.05)
        return float(np.average(counts, weights=nearness))

    best = min(np.flatnonzero(counts == counts.min()), key=surroundings)
    return Tuning(
        weights=dict(zip(search.weights, map(float, points[best]), strict=True)),
        word_error_rate=float(counts[best]) / len(truth.values),
    )
