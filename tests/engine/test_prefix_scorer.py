"""`PrefixScorer` against enumeration, against the loss on long input, and on bad input."""

import itertools
import pickle
import sys
from pathlib import Path

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tf_ctc_ops.numpy import PrefixScorer


def enumerated(log_probs, blank, prefix):
    """The log-probabilities of beginning with the prefix, and of being it."""
    totals = oracles.enumerate_labelings(log_probs, blank)
    begun = [score for labels, score in totals.items() if labels[: len(prefix)] == prefix]
    return np.logaddexp.reduce(begun), totals[prefix]


@pytest.mark.parametrize("scale", [1, 60])
@pytest.mark.parametrize(("frames", "blank"), [(1, 0), (4, 0), (4, -1), (3, 1)])
def test_scores_equal_enumeration(rng, simd_target, frames, blank, scale):
    logits = rng.normal(0, scale, (frames, 3))
    logits[-1, 1] = -np.inf
    log_probs, labels = oracles.log_softmax(logits), [c for c in range(3) if c != blank % 3]
    prefixes = [x for n in range(frames + 2) for x in itertools.product(labels, repeat=n)]
    prefixes = [prefixes[i] for i in rng.permutation(len(prefixes))]
    scorer = PrefixScorer(logits, blank_index=blank, input_kind="logits")
    expected = [[enumerated(log_probs, blank % 3, (*x, c))[0] for c in range(3)] for x in prefixes]
    assert_allclose(scorer.extend(prefixes), expected, atol=1e-10)
    assert_allclose(scorer.extend(prefixes, [2, 0]), np.array(expected)[:, [2, 0]], atol=1e-10)
    whole = [enumerated(log_probs, blank % 3, x)[1] for x in prefixes]
    assert_allclose(scorer.finish(prefixes), whole, atol=1e-10)


def test_an_unlikely_prefix_stays_exact_over_thousands_of_frames(rng, simd_target):
    logits = 40 * np.eye(21)[rng.integers(0, 21, 3000)] + rng.normal(size=(3000, 21))
    prefix, scorer = rng.integers(1, 21, 200), PrefixScorer(logits)
    loss, _ = oracles.loss_and_gradient(logits, prefix, 0)
    assert loss > 50_000 and scorer.finish([prefix])[0] == pytest.approx(-loss, rel=1e-12)
    # Labels that begin with the prefix either end there, or go on with some class.
    parts = [*scorer.extend([prefix])[0], -loss]
    assert np.isfinite(parts[1:]).all()
    begun = scorer.extend([prefix[:-1]], prefix[-1:])[0, 0]
    assert np.logaddexp.reduce(parts) == pytest.approx(begun, rel=1e-12)


def test_each_prefix_may_have_its_own_candidates(rng, simd_target):
    scorer, prefixes = PrefixScorer(rng.normal(0, 3, (30, 45))), [[], [4, 4], [7]]
    candidates = rng.integers(0, 45, (3, 19))
    expected = np.take_along_axis(scorer.extend(prefixes), candidates, 1)
    assert_allclose(scorer.extend(prefixes, candidates), expected, rtol=1e-12)
    assert scorer.extend([]).shape == (0, 45) and scorer.extend([[]], []).shape == (1, 0)


def test_every_kind_of_input_gives_the_same_scores(rng):
    log_probs, prefixes = oracles.log_softmax(logits := rng.normal(0, 3, (9, 5))), [[1, 2], [3]]
    expected = PrefixScorer(log_probs, input_kind="log_probs").extend(prefixes)
    for values in logits, np.float32(logits), np.exp(log_probs), np.asfortranarray(logits):
        assert_allclose(PrefixScorer(values).extend(prefixes), expected, atol=1e-5)
    scorer = PrefixScorer(logits)
    logits[:] = 0
    assert_allclose(pickle.loads(pickle.dumps(scorer)).extend(prefixes), expected)


def test_a_frame_that_prefers_no_class_counts_as_it_does_for_the_loss():
    assert_allclose(np.exp(PrefixScorer(np.zeros((2, 2))).finish([[], [1]])), [1 / 4, 3 / 4])


def test_no_frames_spell_only_the_empty_text():
    scorer = PrefixScorer(np.zeros((0, 3)))
    assert_array_equal(scorer.finish([[], [1]]), [0, -np.inf])
    assert_array_equal(scorer.extend([[]]), [[-np.inf] * 3])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_the_steps(rng):
    def resident_pages():
        return int(Path("/proc/self/statm").read_text().split()[1])

    # Keeping all 3,000 prefixes would take 96 MB.
    scorer, prefix, before = PrefixScorer(rng.normal(0, 3, (2000, 12))), [], resident_pages()
    for label in rng.integers(1, 12, 300).tolist():
        scorer.extend([[*prefix, c] for c in range(1, 11)], [1])
        prefix.append(label)
    assert resident_pages() - before < 20e6 / 4096


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: PrefixScorer(x[None]), ValueError, "not a batch"),
        (lambda x: PrefixScorer(x, blank_index=3), ValueError, "blank_index 3"),
        (lambda x: PrefixScorer(x * [[1], [np.nan], [1]]), ValueError, "frame 1 has NaN"),
        (lambda x: PrefixScorer(x).finish([[1], [0]]), ValueError, "prefix 1 has the label 0"),
        (lambda x: PrefixScorer(x).extend([[-1]]), ValueError, "label -1"),
        (lambda x: PrefixScorer(x).extend([[1]], [3]), ValueError, "candidate 3"),
        (lambda x: PrefixScorer(x).extend([[1]], [[1], [2]]), ValueError, "1 prefixes"),
        (lambda x: PrefixScorer(x).extend([1, 2]), TypeError, "sequence of int32 labels"),
        (lambda x: PrefixScorer(x).extend([[1]], [1.5]), TypeError, "candidates must be"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(9 * np.eye(3))
