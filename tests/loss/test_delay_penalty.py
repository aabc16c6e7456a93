import functools

import keras
import numpy as np
import oracles
import pytest
import tensorflow as tf
from helpers import loss_and_gradient, random_batch
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc


def brute_force(log_probs, labels, penalty):
    """The loss, and the posteriors."""
    total, sums = 0, np.zeros(log_probs.shape)
    for path, score in oracles.paths(log_probs):
        if oracles.collapse(path, 0) == tuple(labels):
            starts = [t for t, c in enumerate(path) if c and (t == 0 or path[t - 1] != c)]
            weight = np.exp(score + penalty * sum(len(path) // 2 - t for t in starts))
            total += weight
            sums[np.arange(len(path)), path] += weight
    return -np.log(total), sums / total


@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
@pytest.mark.parametrize("backend", ["native", "portable"])
@pytest.mark.parametrize("xla", [False, True])
def test_against_brute_force(rng, kind, backend, xla):
    rows, lengths = [[1, 1, 2], [2, 1], [], [1]], [6, 5, 3, 6]
    logits = rng.standard_normal((6, 4, 3)).astype(np.float32)
    logits[0, 3, 1] = logits[1:, 3, 0] = 9
    log_probs = oracles.log_softmax(logits)
    values = {"logits": logits, "log_probs": log_probs, "probs": np.exp(log_probs)}[kind]
    loss = functools.partial(
        ctc.ctc_loss,
        tf.ragged.constant(rows).to_tensor(),
        logit_length=lengths,
        input_kind=kind,
        delay_penalty=0.7,
        backend=backend,
    )
    losses, gradient = loss_and_gradient(
        tf.function(loss, jit_compile=True) if xla else loss, logits=values.astype(np.float32)
    )
    assert losses[3] < 0
    for row, (labels, frames) in enumerate(zip(rows, lengths, strict=True)):
        expected, posteriors = brute_force(log_probs[:frames, row], labels, 0.7)
        probs = np.exp(log_probs[:frames, row])
        derivative = {
            "logits": probs - posteriors,
            "log_probs": -posteriors,
            "probs": -posteriors / probs,
        }
        assert_allclose(losses[row], expected, atol=1e-5)
        assert_allclose(gradient[:frames, row], derivative[kind], atol=1e-5, rtol=1e-5)


@functools.cache
def long_rows(penalty):
    """Arguments, and the portable form's results in float64, which all instruction sets share."""
    batch = random_batch(np.random.default_rng(0), 2, 301, 70, 9)
    arguments = batch.arguments(delay_penalty=penalty)
    wide = arguments | {"logits": batch.logits.astype(np.float64)}
    return arguments, loss_and_gradient(**wide, backend="portable")


@pytest.mark.parametrize("penalty", [0.01, 100])
def test_long_rows(simd_target, penalty):
    arguments, expected = long_rows(penalty)
    found = loss_and_gradient(**arguments)
    assert_allclose(found[0], expected[0], rtol=1e-6)
    assert_allclose(found[1], expected[1], atol=1e-5)


def test_keras_leaves_masked_frames_out(rng):
    batch = random_batch(rng)
    expected = np.mean(ctc.ctc_loss(**batch.arguments(delay_penalty=0.1)))
    logits = ctc.keras.MaskFrames()(batch.logits.transpose(1, 0, 2), batch.logit_length)
    loss, layer = (
        keras.saving.deserialize_keras_object(
            keras.saving.serialize_keras_object(x(delay_penalty=0.1))
        )
        for x in (ctc.keras.CTCLoss, ctc.keras.CTCLossLayer)
    )
    layer(batch.labels, logits, batch.label_length)
    assert_allclose([loss(batch.ragged_labels(), logits), *layer.losses], expected, rtol=1e-6)


@pytest.mark.parametrize("penalty", [-0.1, np.nan, 101])
def test_bad_penalties(penalty):
    with pytest.raises(ValueError, match="delay_penalty"):
        ctc.ctc_loss([[1]], tf.zeros([1, 1, 2]), delay_penalty=penalty)
