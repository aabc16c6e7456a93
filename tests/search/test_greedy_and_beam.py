import functools

import numpy as np
import oracles
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import random_batch, rows_of
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc

InvalidArgument = tf.errors.InvalidArgumentError
pytestmark = pytest.mark.usefixtures("execution_mode")
on_every_target = pytest.mark.usefixtures("simd_target")


@pytest.fixture(params=["ctc_greedy_decoder", "ctc_beam_search_decoder"])
def decoder(request, execution_mode):
    return getattr(ctc, request.param)


def assert_same_result(actual, expected, atol=0.0):
    for ours, theirs in zip(actual[0], expected[0], strict=True):
        for part in ("indices", "values", "dense_shape"):
            assert_array_equal(getattr(ours, part), getattr(theirs, part), strict=True)
    assert_allclose(actual[1], expected[1], atol=atol, strict=True)


def hypotheses(logits, **options):
    """One row's (labels, score) pairs, without the missing ones."""
    decoded, scores = ctc.ctc_beam_search_decoder(logits[:, None], [len(logits)], **options)
    pairs = zip(decoded, scores.numpy()[0], strict=True)
    return [(list(path.values.numpy()), score) for path, score in pairs if score > -np.inf]


def assert_same_hypotheses(actual, expected, tolerance):
    assert [labels for labels, _ in actual] == [list(labels) for labels, _ in expected]
    assert_allclose(
        [s for _, s in actual], [s for _, s in expected], rtol=tolerance, atol=tolerance
    )


@on_every_target
@pytest.mark.parametrize("classes", [1, 2, 16, 37, 1024])
@pytest.mark.parametrize("merge_repeated", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_greedy_against_tensorflow(rng, classes, merge_repeated, dtype):
    inputs = rng.standard_normal((30, 4, classes)).astype(dtype)
    for blank in (None, 0, -classes):
        arguments = (inputs, [30, 0, 17, 1], merge_repeated, blank)
        expected = tf.nn.ctc_greedy_decoder(*arguments)
        assert_same_result(ctc.ctc_greedy_decoder(*arguments), expected, atol=1e-4)


@on_every_target
@pytest.mark.parametrize("classes", [37, 256, 311])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_peak_or_a_nan_is_found_in_any_class(classes, dtype):
    # Row c has its peak at class c, and a tie with it in every later class.
    inputs = np.triu(np.ones((classes, classes), dtype))[None]
    (decoded,), _ = ctc.ctc_greedy_decoder(inputs, [1] * classes)
    assert rows_of(decoded) == [[c] for c in range(classes - 1)] + [[]]
    np.fill_diagonal(inputs[0], np.nan)
    assert np.isnan(ctc.ctc_greedy_decoder(inputs, [1] * classes)[1]).all()


@on_every_target
def test_greedy_ties_go_to_the_lowest_class(rng):
    inputs = (rng.random((200, 1, 70)) < 0.05).astype(np.float32)
    inputs[0] = -np.inf
    (decoded,), _ = ctc.ctc_greedy_decoder(inputs, [200], merge_repeated=False)
    assert tuple(decoded.values) == oracles.collapse(inputs[:, 0].argmax(-1), 69, False)


@functools.cache
def textbook_searches(seed):
    """Random logits, their tolerance, and pairs of options and the slow oracle's hypotheses."""
    rng = np.random.default_rng(seed)
    classes, width = rng.choice([2, 3, 5, 19, 40]), rng.choice([1, 2, 3, 8, 20])
    dtype, tolerance = [(np.float32, 2e-6), (np.float64, 1e-12)][seed % 2]
    logits = (rng.choice([0.5, 2, 6]) * rng.standard_normal((25, classes))).astype(dtype)
    blank = rng.integers(classes)
    logits[:, blank] += rng.choice([0, 3])
    logits[rng.integers(25, size=5), 0] = -np.inf
    thresholds = [{}, {"token_threshold": 2.0}, {"token_threshold": 5.0, "beam_threshold": 3.0}]
    sizes = {"beam_width": width, "top_paths": width, "blank_index": blank}
    searches = [
        (sizes | options, oracles.beam_search(oracles.log_softmax(logits), blank, width, **options))
        for options in [*thresholds, {"beam_threshold": 0.0}]
    ]
    return logits, tolerance, searches


@on_every_target
@pytest.mark.parametrize("seed", range(30))
def test_beam_is_the_textbook_search(seed):
    logits, tolerance, searches = textbook_searches(seed)
    for options, expected in searches:
        assert_same_hypotheses(hypotheses(logits, **options), expected, tolerance)


@pytest.fixture(scope="module")
def long_search():
    logits = 0.7 * np.random.default_rng(0).standard_normal((1200, 4))
    return logits, oracles.beam_search(oracles.log_softmax(logits), 3, 40)


def test_long_search_survives_compacting_its_tree(long_search):
    logits, expected = long_search
    assert_same_hypotheses(hypotheses(logits, beam_width=40, top_paths=40), expected, 1e-11)


@on_every_target
def test_wide_beam_is_exhaustive(rng):
    logits = rng.standard_normal((6, 3))
    totals = oracles.enumerate_labelings(oracles.log_softmax(logits), 2)
    expected = sorted(totals.items(), key=lambda pair: -pair[1])
    assert_same_hypotheses(hypotheses(logits, beam_width=65536, top_paths=100), expected, 1e-12)


@pytest.mark.parametrize("merge_repeated", [True, False])
def test_v1_beam_against_tensorflow(rng, merge_repeated):
    batch = random_batch(rng, frames=6, classes=3)
    arguments = (batch.logits, batch.logit_length, 200, 3, merge_repeated)
    expected = tf.compat.v1.nn.ctc_beam_search_decoder(*arguments)
    assert_same_result(ctc.compat.v1.ctc_beam_search_decoder(*arguments), expected, atol=1e-5)


def test_normalize_only_shifts_the_scores(rng):
    logits = 3 + rng.standard_normal((9, 4))
    ((labels, score),) = hypotheses(logits)
    raw = score + np.log(np.exp(logits).sum(-1)).sum()
    assert_same_hypotheses(hypotheses(logits, normalize="none"), [(labels, raw)], 1e-12)
    shifted = raw - logits.max(-1).sum()
    assert_same_hypotheses(hypotheses(logits, normalize="max"), [(labels, shifted)], 1e-12)
    logits[3] = -np.inf
    assert hypotheses(logits, normalize="none") == []


def test_very_unlikely_hypotheses_keep_their_scores():
    logits = np.array([[0, -1e4, -1e9, np.finfo(np.float32).min]], np.float32)
    actual = hypotheses(logits, top_paths=4, blank_index=0)
    assert_same_hypotheses(actual, [([], 0), ([1], -1e4), ([2], -1e9)], 1e-7)


def test_equal_scores_give_distinct_hypotheses():
    labels = [tuple(h) for h, _ in hypotheses(np.zeros((8, 50)), beam_width=30, top_paths=30)]
    assert len(set(labels)) == 30


@on_every_target
class TestBothDecoders:
    @pytest.mark.parametrize("classes", [3, 45])
    @pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
    def test_half_types_score_in_float32(self, rng, decoder, dtype, classes):
        batch = random_batch(rng, classes=classes)
        half = tf.cast(batch.logits, dtype)
        expected = decoder(tf.cast(half, tf.float32), batch.logit_length)
        assert_same_result(decoder(half, batch.logit_length.astype(np.int64)), expected)

    @pytest.mark.parametrize("column", [0, 20])
    def test_nan_spoils_only_its_row(self, rng, decoder, column):
        batch = random_batch(rng, classes=21)
        (clean,), clean_scores = decoder(batch.logits, batch.logit_length)
        batch.logits[np.arange(40)[:, None] >= batch.logit_length] = np.nan
        batch.logits[5, 1, column] = np.nan
        (decoded,), scores = decoder(batch.logits, batch.logit_length)
        assert rows_of(decoded) == [[] if i == 1 else row for i, row in enumerate(rows_of(clean))]
        assert_array_equal(scores, np.where(np.arange(5)[:, None] == 1, np.nan, clean_scores))

    @pytest.mark.parametrize("shape", [(0, 2, 3), (4, 0, 3), (4, 2, 1)])
    def test_empty_axes(self, decoder, shape):
        (decoded,), scores = decoder(tf.zeros(shape), [shape[0]] * shape[1])
        assert decoded.indices.shape == (0, 2)
        assert_array_equal(decoded.dense_shape, [shape[1], 0])
        assert_array_equal(scores, np.zeros((shape[1], 1)))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"sequence_length": [4, 5]}, InvalidArgument, "row 1 is 5.* and 4"),
        ({"sequence_length": [-1, 4]}, InvalidArgument, "row 0 is -1"),
        ({"sequence_length": [4]}, InvalidArgument, "batch size 1.* size 2"),
        ({"sequence_length": [4.0, 4.0]}, TypeError, "sequence_length"),
        ({"inputs": np.zeros((4, 2))}, ValueError, "rank 3"),
        ({"blank_index": -4}, ValueError, "out of range"),
    ],
)
def test_bad_input(decoder, change, error, message):
    with pytest.raises(error, match=message):
        decoder(**({"inputs": np.zeros((4, 2, 3)), "sequence_length": [4, 4]} | change))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"beam_width": 2, "top_paths": 3}, InvalidArgument, "more paths than the beam width"),
        ({"beam_width": 65537}, InvalidArgument, "limit is 65536"),
        ({"beam_width": 5000, "top_paths": 4097}, InvalidArgument, "limit is 4096"),
        ({"beam_width": 0}, ValueError, "at least 1"),
        ({"normalize": "l2"}, ValueError, "normalize must be one of"),
        ({"token_threshold": -5.0}, ValueError, "nats below the best"),
        ({"beam_threshold": np.nan}, ValueError, "beam_threshold"),
    ],
)
def test_bad_beam_options(options, error, message):
    with pytest.raises(error, match=message):
        ctc.ctc_beam_search_decoder(np.zeros((4, 1, 3)), [4], **options)


@pytest.mark.usefixtures("cpu_kernels_only")
def test_beam_memory_does_not_grow_with_the_classes():
    code = """
import re, tensorflow as tf, tf_ctc_ops as ctc
def kilobytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
inputs = tf.random.normal([100, 1, 4000])
ctc.ctc_beam_search_decoder(inputs[:1], [1])
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
ctc.ctc_beam_search_decoder(inputs, [100], beam_width=100)
print(kilobytes("VmHWM") - before)
"""
    assert int(run_after_tensorflow(code)) < 50_000
