"""Fits the two logistic regressions of cc/decoder/confidence.h to a development set."""

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops._base.arrays import Array

_WORD_NUMBERS, _NUMBERS = 4, 6
_LARGEST = 1e3
# The precision of a Gaussian prior around the defaults. It keeps a fit to few errors sane.
_PRIOR = 2.0


def checked(calibration: Any) -> list[float]:
    numbers = [arguments.as_float("calibration", x) for x in arguments.as_plain(calibration)]
    if len(numbers) != _NUMBERS or not all(abs(x) < _LARGEST for x in numbers):
        raise ValueError(
            f"calibration must be the {_NUMBERS} numbers of a calibrated decoder's `calibration`, "
            f"but is {numbers}"
        )
    return numbers


def right_words(found: Sequence[str], truth: Sequence[str]) -> list[bool]:
    """Whether each word that was found has its match in the truth."""
    is_right = [False] * len(found)
    for start, _, size in difflib.SequenceMatcher(None, found, truth, False).get_matching_blocks():
        is_right[start : start + size] = [True] * size
    return is_right


def regress(features: Array, offsets: Any, is_right: Array, prior: Array) -> Array:
    """Newton's method, with steps short enough never to overshoot far."""
    inputs, numbers = np.column_stack([np.ones(len(features)), features]), prior
    for _ in range(200):
        chances = np.exp(-np.logaddexp(0, -(inputs @ numbers + offsets)))
        gradient = inputs.T @ (chances - is_right) + _PRIOR * (numbers - prior)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + _PRIOR * np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient)
        if (reach := np.abs(step).max()) < 1e-6:
            break
        numbers = numbers - step * min(1, 0.2 / reach)
    return numbers


def features_of(result: native.Handle) -> tuple[Array, Array]:
    """The default calibration, and a row of `WordFeatures` for each word of the best texts."""
    numbers = np.frombuffer(native.library().TfCtcPrivateWordFeatures(result), np.float32)
    return numbers[:_NUMBERS].astype(float), numbers[_NUMBERS:].reshape(-1, 4).astype(float)


def fit(
    defaults: Array, features: Array, texts: Sequence[str], truths: Sequence[str]
) -> list[float]:
    pairs = [(x.split(), truth.split()) for x, truth in zip(texts, truths, strict=True) if x]
    if not pairs:
        raise ValueError("the decoder found no words, so there is nothing to calibrate on")
    is_right = np.concatenate([right_words(*pair) for pair in pairs])
    if not is_right.any():
        raise ValueError(
            "no word that the decoder found is in its transcript. Do the transcripts belong to "
            f"these logits? It read {texts[0][:60]!r} for {truths[0][:60]!r}."
        )
    fitted, fixed = features[:, :-1], features[:, -1]
    word = regress(fitted, fixed, is_right, defaults[:_WORD_NUMBERS])
    costs = np.logaddexp(0, -(word[0] + fitted @ word[1:] + fixed))
    totals = np.add.reduceat(costs, np.cumsum([0] + [len(found) for found, _ in pairs[:-1]]))
    logits = -totals - np.log(-np.expm1(-totals))
    is_whole = np.array([found == truth for found, truth in pairs])
    text = regress(logits, 0, is_whole, defaults[_WORD_NUMBERS:])
    return [round(float(x), 4) for x in (*word, *text)]
