"""The loss's kernel for short rows, which puts a row in each lane; see short_rows.inc."""

import dataclasses

import numpy as np
import pytest
from helpers import random_batch
from numpy.testing import assert_allclose, assert_array_equal
from warpctc import compute


def check_against_float64(batch):
    losses, gradient = batch.expected()
    _, found_losses, found_gradient = compute(batch)
    assert_allclose(found_losses, np.where(np.isinf(losses), 0, losses), rtol=1e-6, atol=1e-6)
    assert_allclose(found_gradient, gradient, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 7, 8, 16, 37, 128, 129])
@pytest.mark.parametrize(("frames", "width"), [(2, 1), (24, 8), (128, 15), (140, 20)])
def test_against_float64(rng, simd_target, classes, frames, width):
    """The last shape has rows on both sides of each limit."""
    check_against_float64(random_batch(rng, 19, frames, width, classes, blank=classes // 2))


@pytest.mark.parametrize("gap", [60, 86, 89, 200, 1e9, np.inf])
def test_rows_that_plain_numbers_cannot_hold(rng, simd_target, gap):
    """Some rows need one very unlikely label, some need many, and the others are ordinary."""
    batch = random_batch(rng, 12, 60, 12, 30)
    batch.label_length[:] = 12
    batch.logits[:, 1, batch.labels[1, 0]] -= gap if gap < 1e9 else 1e4
    batch.logits[:, 4, 1:] -= min(gap, 1e4)
    batch.logits[::2, 7, batch.labels[7]] -= gap
    check_against_float64(batch)


@pytest.mark.parametrize("classes", [9, 40])
def test_a_row_has_the_same_bits_in_any_batch(rng, simd_target, classes):
    batch = random_batch(rng, 37, 50, 18, classes)
    batch.logits[3, 5] = np.nan
    _, losses, gradient = compute(batch)
    assert np.isnan(losses).tolist() == [row == 5 for row in range(37)]
    for rows in [*np.arange(37)[:, None], rng.permutation(37)[:21]]:
        frames = batch.logit_length[rows].max()
        others = dataclasses.replace(
            batch,
            logits=np.ascontiguousarray(batch.logits[:frames, rows]),
            **{x: getattr(batch, x)[rows] for x in ("labels", "label_length", "logit_length")},
        )
        _, own_losses, own_gradient = compute(others, threads=1)
        assert_array_equal(own_losses, losses[rows])
        assert_array_equal(own_gradient, gradient[:frames, rows])
        assert_array_equal(compute(others, with_gradient=False)[1], own_losses)
