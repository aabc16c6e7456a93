"""`forced_align` and `greedy_decode` on the NumPy side, against enumeration."""

import itertools

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc


@pytest.mark.parametrize("blank", [0, 2, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_alignment_against_enumeration(rng, simd_target, blank, dtype):
    logits = (2 * rng.standard_normal((6, 4))).astype(dtype)
    log_probs = oracles.log_softmax(logits)
    best = {}
    for path, score in sorted(oracles.paths(log_probs), key=lambda x: x[1]):
        best[oracles.collapse(path, blank % 4)] = path, score
    found = ctc.forced_align([logits] * len(best), list(best), blank_index=blank)
    for out, (path, score) in zip(found, best.values(), strict=True):
        assert (tuple(out.path), out.log_prob) == (path, pytest.approx(score, abs=1e-5))
        runs = [(c, list(ts)) for c, ts in itertools.groupby(range(6), path.__getitem__)]
        spans = [
            (ts[0], ts[-1] + 1, np.exp(log_probs[ts, c]).mean()) for c, ts in runs if c != blank % 4
        ]
        assert_allclose(np.transpose(out[1:4]).ravel(), np.ravel(spans), atol=1e-6)


def test_kinds_of_input_and_padded_batches(rng):
    logits, labels = rng.standard_normal((2, 9, 5)), np.array([[1, 2, 2], [3, -1, -1]])
    expected = [ctc.forced_align(logits[0], [1, 2, 2]), ctc.forced_align(logits[1, :4], [3])]
    probabilities = np.exp(oracles.log_softmax(logits))
    probabilities[1, 4:] = np.nan
    for values, kind in (probabilities, "auto"), (np.log(probabilities), "log_probs"):
        found = ctc.forced_align(values, labels, [9, 4], input_kind=kind)
        for out, wanted in zip(found, expected, strict=True):
            assert out.path.tolist() == wanted.path.tolist()
            assert out.log_prob == pytest.approx(wanted.log_prob)
        assert found[1].start.tolist() == [expected[1].start[0], -1, -1]


def test_rows_without_an_alignment():
    too_short, empty = ctc.forced_align([np.zeros((2, 3)), np.zeros((0, 3))], [[1, 1], []])
    assert (too_short.path.tolist(), too_short.log_prob) == ([-1, -1], -np.inf)
    assert (empty.path.tolist(), empty.log_prob) == ([], 0)
    assert np.isnan(ctc.forced_align(np.full((2, 3), np.nan), [1]).log_prob)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("blank", [0, -1])
def test_greedy_decoding(rng, simd_target, dtype, blank):
    logits, lengths = rng.standard_normal((40, 300, 37)).astype(dtype), rng.integers(0, 301, 40)
    expected = [
        oracles.collapse(row[:n].argmax(1), blank % 37)
        for row, n in zip(logits, lengths, strict=True)
    ]
    assert list(map(tuple, ctc.greedy_decode(logits, lengths, blank_index=blank))) == expected
    assert tuple(ctc.greedy_decode(logits[0, : lengths[0]], blank_index=blank)) == expected[0]


ROW = np.zeros((3, 4))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ctc.forced_align(ROW, [1, 4]), ValueError, "position 1 is 4.*classes 0 to 3"),
        (lambda: ctc.forced_align([ROW, ROW], [[1], [0, 1]]), ValueError, "row 1.*is the blank"),
        (lambda: ctc.forced_align([ROW, ROW], [[1]]), ValueError, "batch size 1"),
        (lambda: ctc.forced_align([ROW], [1]), ValueError, "rank 1"),
        (lambda: ctc.forced_align(ROW, "ab"), TypeError, "Vocabulary.encode"),
        (lambda: ctc.forced_align(ROW, [1], input_kind="scores"), ValueError, "input_kind"),
        (lambda: ctc.greedy_decode(ROW, blank_index=4), ValueError, "blank_index 4"),
        (lambda: ctc.greedy_decode([ROW, ROW + np.nan]), ValueError, "row 1.*NaN"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
