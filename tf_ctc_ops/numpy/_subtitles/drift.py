"""Finds how a subtitle file's old times have drifted from the speech.

A file is mostly wrong in a simple way: it is shifted, made for another frame rate, or cut in a few
places. So a cue's true start is modelled as `scale * old + offset`, plus normal scatter. A file has
one scale and one amount of scatter, and its offset is constant between a few changes.

The evidence is the anchors, which are the cues that were heard. An anchor's heard start is precise,
rough or astray. The likeliest model is chosen, and it then says which of these each anchor is.
"""

from typing import NamedTuple

import numpy as np

from tf_ctc_ops._base.arrays import Array

# Film is shown at 25 or at 23.976 frames a second.
_FILM_SCALES = 25 / 23.976, 23.976 / 25
# These are standard deviations in seconds, and what each costs. With the last four, the old times
# say little.
_SCATTERS = np.array([0.1, 0.3, 0.6, 1.2, 2.5, 5, 15, 60])[:, None]
_SCATTER_COSTS = np.array([0, 1, 2, 3, 6, 6, 6, 6])[:, None]
_PRECISE, _ROUGH = 0.1, 1.0
# An anchor that is astray, or whose cue alone is misplaced, may be anywhere in this many seconds.
_ANYWHERE = 60
MISPLACED_SHARE = 0.01

# Costs are in nats. One anchor gives less evidence than leaving the old times or changing the
# offset costs, so either takes two anchors that agree.
_CHANGE = 10
_FILM_SCALE_COST, _OTHER_SCALE_COST = 1.5, 6
_OFFSET_STEP, _MOST_OFFSETS = 0.1, 256


class Anchors(NamedTuple):
    """Each array has an entry for each anchor, in the order of the old times."""

    old: Array
    heard: Array
    # These are the probabilities that an anchor is astray and, if not, that it is precise.
    astray: Array
    precise: Array


class Drift(NamedTuple):
    scale: float
    # These have an entry for each anchor.
    offsets: Array
    is_precise: Array


def _densities(errors: Array, scatter: Array, astray: Array, precise: Array) -> list[Array]:
    """Those of an anchor's error, together with its being precise, rough or neither."""
    shares = (1 - astray) * precise, (1 - astray) * (1 - precise)
    variances = scatter**2 + _PRECISE**2, scatter**2 + _ROUGH**2
    normals = (
        share * np.exp(errors**2 / (-2 * variance)) / np.sqrt(2 * np.pi * variance)
        for share, variance in zip(shares, variances, strict=True)
    )
    return [*normals, (astray + MISPLACED_SHARE) / _ANYWHERE]


def _search(anchors: Anchors, scale: float, leaving: float) -> tuple[float, float, Array]:
    """A Viterbi search over the anchors, whose states are offsets, for each scatter at once.

    Returns the least cost, its scatter and each anchor's offset.
    """
    errors = anchors.heard - scale * anchors.old
    steps, counts = np.unique(np.rint(errors / _OFFSET_STEP), return_counts=True)
    offsets = _OFFSET_STEP * np.union1d(steps[np.argsort(-counts)[:_MOST_OFFSETS]], [0])
    # The old times hold if there is no scale, no offset, and no scatter of several seconds.
    leaves = (scale != 1) | (offsets != 0) | (_SCATTERS > 2 * _ROUGH)
    costs = _SCATTER_COSTS + leaving * leaves.astype(float)
    since, rows = np.zeros(costs.shape, int), np.arange(len(costs))
    # After each anchor, these are each scatter's best offset and the anchor at which it began.
    ends = []
    for i, error in enumerate(errors):
        changed = costs.min(1, keepdims=True) + _CHANGE
        since[costs > changed], costs = i, np.minimum(costs, changed)
        shares = anchors.astray[i], anchors.precise[i]
        costs -= np.log(sum(_densities(error - offsets, _SCATTERS, *shares)))
        ends.append((offsets[best := costs.argmin(1)], since[rows, best]))
    row, found, end = costs.min(1).argmin(), np.empty(len(errors)), len(errors)
    while end:
        offset, begin = (x[row] for x in ends[end - 1])
        found[begin:end], end = offset, begin
    return float(costs.min()), float(_SCATTERS[row, 0]), found


def fit(anchors: Anchors, cues: int) -> Drift:
    """There is at least one anchor. `cues` counts all that have speech, heard or not."""
    old, heard, half = anchors.old, anchors.heard, len(anchors.old) // 2
    scale_costs = dict.fromkeys(_FILM_SCALES, _FILM_SCALE_COST)
    # Any other scale is the median slope between anchors that are half of the file apart.
    rises, runs = (x[half:] - x[: len(x) - half] for x in (heard, old))
    if half > 1 and (runs > 0).any() and (slope := np.median(rises[runs > 0] / runs[runs > 0])) > 0:
        scale_costs[float(slope)] = _OTHER_SCALE_COST
    # A file of very few cues has no anchors to spare.
    leaving, found = _CHANGE * min(cues / 4, 1), []
    for scale, price in (scale_costs | {1.0: 0}).items():
        cost, scatter, offsets = _search(anchors, scale, leaving)
        found.append((cost + price, scatter, offsets, scale))
    _, scatter, offsets, scale = min(found, key=lambda x: x[0])
    errors = heard - scale * old - offsets
    precise, rough, neither = _densities(errors, np.array(scatter), anchors.astray, anchors.precise)
    return Drift(scale, offsets, precise >= np.maximum(rough, neither))
