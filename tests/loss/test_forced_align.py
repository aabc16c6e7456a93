"""ctc_forced_align, its words and its picture."""

import itertools

import numpy as np
import oracles
import pytest
import tensorflow as tf
from helpers import random_batch
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc


def progress(path, blank):
    """The number of each frame's state, among blanks and labels."""
    starts = np.cumsum(
        [c not in (blank, before) for before, c in itertools.pairwise([blank, *path])]
    )
    return 2 * starts - (np.array(path) != blank)


@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
@pytest.mark.parametrize("ties", [False, True])
def test_against_brute_force(rng, simd_target, kind, ties):
    logits = rng.integers(0, 2, (6, 3)) * 1.0 if ties else 2 * rng.standard_normal((6, 3))
    logits[2, 0] = -np.inf
    log_probs = oracles.log_softmax(logits) if kind == "logits" else logits
    by_labels = {}
    for path, score in oracles.paths(log_probs):
        by_labels.setdefault(oracles.collapse(path, 1), []).append((score, path))
    values = np.exp(logits) if kind == "probs" else logits
    batch = np.repeat(values[:, None], len(by_labels), 1).astype(np.float32)
    labels = tf.ragged.constant(list(by_labels), tf.int32)
    found = ctc.ctc_forced_align(labels, batch, blank_index=1, input_kind=kind)
    for row, candidates in enumerate(by_labels.values()):
        best = max(score for score, _ in candidates)
        path, start, end, confidence, log_prob = (x.numpy()[row] for x in found)
        assert_allclose(log_prob, best, atol=1e-5)
        if best == -np.inf:
            assert {*path, *start, *end} == {-1}
            continue
        tied = [progress(p, 1) for score, p in candidates if score > best - 1e-9]
        assert_array_equal(progress(path, 1), np.max(tied, 0))
        spans = [np.flatnonzero(progress(path, 1) == 2 * u + 1) for u in range(len(start))]
        assert [(x[0], x[-1] + 1) if len(x) else (-1, -1) for x in spans] == list(
            zip(start, end, strict=True)
        )
        means = [np.exp(log_probs[x, path[x]]).mean() if len(x) else 0 for x in spans]
        assert_allclose(confidence, means, rtol=1e-5)


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64, tf.float16, tf.bfloat16])
@pytest.mark.parametrize("classes", [5, 150])
def test_batches_layouts_and_padding(rng, simd_target, dtype, classes):
    batch = random_batch(rng, 4, 90, 20, classes, blank=2)
    logits = tf.cast(batch.logits, dtype)
    padding = np.arange(90)[:, None, None] >= batch.logit_length[:, None]
    padded = tf.transpose(tf.where(padding, tf.constant(np.nan, dtype), logits), [1, 0, 2])
    found = ctc.ctc_forced_align(**batch.arguments(logits=padded), logits_time_major=False)
    assert found.log_prob.dtype == (tf.float64 if dtype == tf.float64 else tf.float32)
    for row, labels in enumerate(batch.label_lists()):
        frames, path = batch.logit_length[row], found.path.numpy()[row]
        own = tf.cast(logits[:frames, row : row + 1], tf.float64)
        alone = ctc.ctc_forced_align(np.array([labels], np.int32), own, blank_index=2)
        assert_array_equal(path, [*alone.path[0], *[-1] * (90 - frames)])
        assert oracles.collapse(path[:frames], 2) == tuple(labels)
        along = oracles.log_softmax(own[:, 0])[np.arange(frames), path[:frames]].sum()
        assert_allclose(found.log_prob[row], along, rtol=1e-6)


def test_special_rows(simd_target):
    logits = np.zeros((3, 6, 3), np.float32)
    logits[1, 3, 0], logits[:, 4, 1], logits[:, 5, 1] = np.nan, np.finfo(np.float32).min, -1e9
    labels = [[1, 1], [0, 0], [1, 0], [1, 0], [1, 0], [1, 0]]
    found = ctc.ctc_forced_align(labels, logits, logit_length=[2, 0, 0, 3, 3, 3])
    assert_allclose(found.log_prob, [-np.inf, 0, -np.inf, np.nan, -np.inf, -1e9])
    assert_array_equal(found.path, [[-1] * 3] * 5 + [[1, 0, 0]])
    assert ctc.ctc_forced_align(np.zeros((0, 2), np.int32), logits[:, :0]).start.shape == (0, 2)
    assert ctc.ctc_forced_align([[]], logits[:0, :1]).log_prob.numpy().tolist() == [0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="row 0"):
        ctc.ctc_forced_align([[3]], logits[:, :1])


def test_words_in_a_saved_model(tmp_path):
    vocabulary = ctc.Vocabulary(["▁a", "b", "▁"], add_blank=True)
    module = tf.Module()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None, 4])])
    def align(texts, logits):
        return ctc.aligned_words(ctc.ctc_forced_align(vocabulary.encode(texts), logits), vocabulary)

    module.align = align
    tf.saved_model.save(module, tmp_path)
    chosen = np.array([0.9, 0.9, 0.6, 0.9, 0.9, 0.9, 0.8], np.float32)[:, None, None]
    probs = tf.where(
        tf.one_hot([[c, c] for c in (0, 1, 1, 0, 2, 3, 2)], 4) > 0, chosen, (1 - chosen) / 3
    )
    loaded = tf.saved_model.load(tmp_path)
    found = loaded.align(tf.constant(["ab b", "a " * 9]), tf.math.log(probs))
    assert [x.to_list() for x in found[:3]] == [[[b"ab", b"b"], []], [[1, 6], []], [[5, 7], []]]
    assert_allclose(found.confidence[0], [0.8, 0.8], rtol=1e-6)


def test_it_has_no_silent_derivative():
    logits = tf.Variable(tf.zeros([2, 1, 3]))
    with tf.GradientTape() as tape:
        log_prob = ctc.ctc_forced_align([[1]], logits).log_prob
    with pytest.raises(LookupError):
        tape.gradient(log_prob, logits)


def test_picture(tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    vocabulary = ctc.Vocabulary("$ab ", add_blank=True)
    logits = 9 * tf.one_hot([3, 0, 2, 4, 1], 5)
    axes = ctc.plot.alignment("ba $", logits, vocabulary, frames_per_second=50)
    assert [x.get_text() for x in axes.get_yticklabels()] == ["blank", "b", "a", "␣", "$"]
    assert_allclose(axes.images[0].get_array(), np.eye(5)[[1, 0, 2, 3, 4]], atol=1e-3)
    assert_allclose(axes.lines[0].get_xydata().T, [[0.01, 0.03, 0.05, 0.07, 0.09], [1, 0, 2, 3, 4]])
    axes.figure.savefig(tmp_path / "picture.png")
    with pytest.raises(ValueError, match="no alignment"):
        ctc.plot.alignment([1] * 9, logits)
