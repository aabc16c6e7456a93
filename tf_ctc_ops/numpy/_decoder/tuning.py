"""Searches a decoder's weights on a development set."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops.numpy._decoder.error_rates import METRICS, ErrorRates

Point = tuple[float, ...]

# The grids of the three weights, and how far the search may go on past their edges.
_GRIDS = (
    (0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.1),
    (-1.0, -0.4, 0.0, 0.4, 1.0, 2.0, 3.5),
    (0.0, 1.5, 4.0),
)
_LIMITS = ((0.0, 10.0), (-30.0, 30.0), (0.0, 60.0))
_STEPS = (0.1, 0.4, 1.0)  # The search then moves by these for as long as it gains.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tuning:
    """The best `weights`, and their error rates as fractions."""

    weights: dict[str, float]
    word_error_rate: float
    character_error_rate: float | None = None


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


def _neighbours(best: Point, steps: Point) -> list[Point]:
    """The weights trade off against each other, so these include the diagonals."""
    axes = [
        [float(np.clip(round(x + side * step, 3), *limits)) if step else x for side in (-1, 0, 1)]
        for x, step, limits in zip(best, steps, _LIMITS, strict=True)
    ]
    return list(itertools.product(*axes))


def _search(
    rate_at: Callable[[Point], float], start: Point, given: Sequence[Any], progress: bool
) -> Point:
    """Grids that the caller has `given` are kept as they are."""
    grids = [list(own if x is None else x) for x, own in zip(given, _GRIDS, strict=True)]
    rates: dict[Point, float] = {}

    def try_each(candidates: Iterable[Point]) -> None:
        points = [x for x in dict.fromkeys(candidates) if x not in rates]
        for point in progress_bar("Tuning the weights", progress, iterable=points, unit="trial"):
            rates[point] = rate_at(point)

    try_each([start, *itertools.product(*grids)])
    while any(x is None and _extend(grids[i], i, rates) for i, x in enumerate(given)):
        try_each(itertools.product(*grids))
    steps = tuple(step * (x is None) for step, x in zip(_STEPS, given, strict=True))
    lowest = np.inf
    while lowest > (lowest := min(rates.values())):
        try_each(_neighbours(_best(rates), steps))
    return _best(rates)


def tune(
    decode: Callable[[dict[str, float]], list[str]],
    rates: ErrorRates,
    start: dict[str, float],
    grids: Sequence[Iterable[float] | None],
    metric: str,
    progress: bool,
) -> Tuning:
    arguments.check_choice("metric", metric, METRICS)

    def named(point: Point) -> dict[str, float]:
        return dict(zip(start, map(float, point), strict=True))

    best = _search(
        lambda x: rates.of(decode(named(x)), metric), tuple(start.values()), grids, progress
    )
    texts = decode(named(best))
    return Tuning(
        weights=named(best),
        word_error_rate=rates.of(texts, "wer"),
        character_error_rate=rates.of(texts, "cer"),
    )
