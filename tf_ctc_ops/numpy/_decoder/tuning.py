"""Searches a decoder's weights on a development set."""

import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops._modules.frames import Frames
from tf_ctc_ops._modules.text_search import Tables, TextSearch
from tf_ctc_ops._tf import checks

Point = tuple[float, ...]

# The grids of the three weights, and how far the search may go on past their edges.
_GRIDS = ((0.1, 0.2, 0.3, 0.45, 0.6, 0.8), (-1.5, -0.5, 0.0, 0.5, 1.0, 2.0), (0.0, 1.5, 4.0))
_LIMITS = ((0.0, 10.0), (-30.0, 30.0), (0.0, 60.0))
_METRICS = ("wer", "cer")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tuning:
    """The best `weights`, and their error rates as fractions."""

    weights: dict[str, float]
    word_error_rate: float
    character_error_rate: float | None = None


class _ErrorRates:
    def __init__(self, search: TextSearch, transcripts: Any, rows: int) -> None:
        transcripts = tf.convert_to_tensor(transcripts, tf.string)
        checks.check_rank("transcripts", transcripts, 1)
        if rows != len(transcripts):
            raise ValueError(f"there are {rows} rows of logits, but {len(transcripts)} transcripts")
        self._has_words = search.alphabet.has_word_boundary or search.pronounces
        texts = checks.as_strings("transcripts", transcripts.numpy())
        if not search.pronounces:
            texts = self._spellable(texts, search)
        self._truth = {metric: self._units(texts, metric) for metric in _METRICS}
        if not len(self._truth["wer"].values):
            raise ValueError("the transcripts have no words")

    @staticmethod
    def _spellable(texts: list[str], search: TextSearch) -> list[str]:
        texts = [search.alphabet.fold(" ".join(text.split())) for text in texts]
        if lacking := search.alphabet.lacks("".join(texts)) - {" "}:
            warnings.warn(
                f"No token spells {sorted(lacking)[:20]}, so the transcripts go without.",
                stacklevel=5,
            )
        dropped = {ord(x): " " if x in "-/\N{EN DASH}\N{EM DASH}" else None for x in lacking}
        return [text.translate(dropped) for text in texts]

    def _units(self, texts: Any, metric: str) -> tf.SparseTensor:
        words = tf.strings.split(texts)
        if metric == "wer" and self._has_words:
            return words.to_sparse()
        # Without word boundaries, the characters count as words.
        joined = tf.strings.reduce_join(words, 1, separator=" " if self._has_words else "")
        return tf.strings.unicode_split(joined, "UTF-8").to_sparse()

    def of(self, texts: tf.Tensor, metric: str) -> float:
        truth = self._truth[metric]
        edits = tf.edit_distance(self._units(texts, metric), truth, normalize=False)
        return float(tf.reduce_sum(edits)) / len(truth.values)


def _best(rates: dict[Point, float]) -> Point:
    """Of equals, the one among the best neighbours is likeliest to hold on other data."""
    points, values = list(rates), np.array(list(rates.values()))
    scaled = np.array(points) / (np.ptp(points, axis=0) + 1e-9)

    def surroundings(trial: np.intp) -> float:
        nearness = np.exp(-np.sum((scaled - scaled[trial]) ** 2, axis=1) / 0.05)
        return float(np.average(values, weights=nearness))

    return points[min(np.flatnonzero(values == values.min()), key=surroundings)]


def _extend(grid: list[float], axis: int, rates: dict[Point, float]) -> bool:
    """Adds a value past an edge of the grid, if that edge does better than all the rest."""
    lowest = min(rates.values())
    best = {point[axis] for point, rate in rates.items() if rate == lowest}
    for edge, inner in ((grid[0], grid[1]), (grid[-1], grid[-2])):
        beyond = round(float(np.clip(edge + 1.5 * (edge - inner), *_LIMITS[axis])), 3)
        if best == {edge} and beyond != edge:
            grid[:] = sorted([*grid, beyond])
            return True
    return False


def _search(
    rate_at: Callable[[Point], float], start: Point, given: Sequence[Any], progress: bool
) -> Point:
    """Grids that the caller has `given` are kept as they are."""
    grids = [list(own if x is None else x) for x, own in zip(given, _GRIDS, strict=True)]
    rates: dict[Point, float] = {}
    while True:
        points = [x for x in dict.fromkeys([start, *itertools.product(*grids)]) if x not in rates]
        for point in progress_bar("Tuning the weights", progress, iterable=points, unit="trial"):
            rates[point] = rate_at(point)
        if not any(x is None and _extend(grids[i], i, rates) for i, x in enumerate(given)):
            return _best(rates)


def tune(
    search: TextSearch,
    tables: Tables,
    frames: Frames,
    transcripts: Any,
    grids: Sequence[Iterable[float] | None],
    metric: str,
    progress: bool,
) -> Tuning:
    checks.check_choice("metric", metric, _METRICS)
    rates = _ErrorRates(search, transcripts, int(frames.batch_size))

    def named(point: Point) -> dict[str, float]:
        return dict(zip(search.weights, map(float, point), strict=True))

    def texts_at(point: Point) -> tf.Tensor:
        return search.decode(tables, frames, **named(point))["text"][:, 0]

    start = tuple(search.weights.values())
    best = _search(lambda point: rates.of(texts_at(point), metric), start, grids, progress)
    texts = texts_at(best)
    return Tuning(
        weights=named(best),
        word_error_rate=rates.of(texts, "wer"),
        character_error_rate=rates.of(texts, "cer"),
    )
