import numpy as np
import pytest
import tensorflow as tf
from helpers import loss_and_gradient, random_batch
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc


def loss_of(batch, **options):
    return lambda logits: ctc.ctc_loss(**batch.arguments(logits=logits), **options)


def gradient_of(loss, logits, upstream=None):
    with tf.GradientTape() as tape:
        tape.watch(logits)
        losses = loss(logits)
    return tape.gradient(losses, logits, upstream)


def nested_tapes(loss, logits, direction, upstream=None):
    with tf.GradientTape() as tape:
        tape.watch(logits)
        gradient = gradient_of(loss, logits, upstream)
    return tape.gradient(gradient, logits, direction)


def forward_over_reverse(loss, logits, direction, upstream=None):
    with tf.autodiff.ForwardAccumulator(logits, direction) as accumulator:
        gradient = gradient_of(loss, logits, upstream)
    return accumulator.jvp(gradient)


def reverse_over_forward(loss, logits, direction, upstream=None):
    def slopes(x):
        with tf.autodiff.ForwardAccumulator(x, direction) as accumulator:
            losses = loss(x)
        return accumulator.jvp(losses)

    return gradient_of(slopes, logits, upstream)


def graph_gradients(loss, logits, direction, upstream=None):
    return tf.gradients(tf.gradients(loss(logits), logits, upstream), logits, direction)[0]


def differences(loss, logits, direction, upstream=None, step=1e-6):
    logits, direction = (tf.cast(x, tf.float64) for x in (logits, direction))
    upstream = None if upstream is None else tf.cast(upstream, tf.float64)
    above, below = (gradient_of(loss, logits + s * direction, upstream) for s in (step, -step))
    return (above - below) / (2 * step)


def normal(rng, like):
    return tf.constant(rng.standard_normal(np.shape(like)), tf.float32)


WAYS = {
    "tapes": nested_tapes,
    "forward over reverse": forward_over_reverse,
    "reverse over forward": reverse_over_forward,
    "tapes in a graph": tf.function(nested_tapes),
    "forward in a graph": tf.function(forward_over_reverse),
    "tf.gradients": tf.function(graph_gradients),
    "XLA": tf.function(nested_tapes, jit_compile=True),
    "tapes around a graph": lambda loss, *x: nested_tapes(tf.function(loss), *x),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_differentiate(rng, way):
    batch = random_batch(rng)
    arguments = (
        tf.constant(batch.logits),
        normal(rng, batch.logits),
        normal(rng, batch.label_length),
    )
    loss = loss_of(batch)
    assert_allclose(WAYS[way](loss, *arguments), differences(loss, *arguments), atol=1e-5)


@pytest.mark.parametrize("classes", [6, 140])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"input_kind": "log_probs"},
        {"input_kind": "probs"},
        {"norm_by_times": True},
        {"delay_penalty": 0.2},
    ],
    ids=str,
)
def test_options(rng, simd_target, classes, options):
    batch = random_batch(rng, 3, 80, 20, classes, blank=3, scale=1)
    logits = tf.exp(batch.logits) if "probs" in options.values() else tf.constant(batch.logits)
    arguments = loss_of(batch, **options), logits, normal(rng, logits)
    assert_allclose(nested_tapes(*arguments), differences(*arguments), atol=1e-5, rtol=1e-5)


def test_a_long_row(rng):
    batch = random_batch(rng, 1, 3000, 600, 32, scale=3)
    arguments = loss_of(batch), tf.constant(batch.logits), 5 + normal(rng, batch.logits)
    assert_allclose(nested_tapes(*arguments), differences(*arguments), atol=1e-5)


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_half_types(rng, dtype):
    batch = random_batch(rng)
    arguments = (
        loss_of(batch),
        *(tf.cast(x, dtype) for x in (batch.logits, normal(rng, batch.logits))),
    )
    assert_allclose(
        tf.cast(nested_tapes(*arguments), tf.float32), differences(*arguments), atol=2e-2
    )


def test_probabilities_of_zero(rng):
    batch = random_batch(rng, 2, 12, 2, 4)
    probs = tf.constant(
        rng.uniform(0.2, 1, (12, 2, 4)) * (rng.random((12, 2, 4)) > [0, 0.3, 0.3, 0.3])
    )
    loss, direction = loss_of(batch, input_kind="probs"), tf.constant(rng.random(probs.shape))
    assert np.isfinite(loss(probs)).all()
    expected = (gradient_of(loss, probs + 1e-8 * direction) - gradient_of(loss, probs)) / 1e-8
    assert_allclose(nested_tapes(loss, probs, direction), expected, atol=1e-4, rtol=1e-4)


def test_a_gradient_penalty_by_the_upstream_gradient(rng):
    batch = random_batch(rng)
    logits, upstream = tf.constant(batch.logits), normal(rng, batch.label_length)
    found = gradient_of(lambda u: gradient_of(loss_of(batch), logits, u) ** 2, upstream)
    squares = np.sum(loss_and_gradient(**batch.arguments())[1] ** 2, (0, 2))
    assert_allclose(found, 2 * upstream * squares, rtol=1e-5)


def test_padding_and_special_rows(rng):
    logits, direction = rng.standard_normal((2, 4, 4, 3)).astype(np.float32)
    logits[3, 0] = direction[3, 0] = logits[0, 2, 0] = np.nan
    logits[1, 3, 2] = -np.inf

    def loss(x):
        return ctc.ctc_loss([[1, 0, 0], [1, 1, 1], [1, 0, 0], [2, 0, 0]], x, None, [3, 4, 4, 4])

    found = nested_tapes(loss, tf.constant(logits), tf.constant(direction)).numpy()
    assert_array_equal(found[:, 1], 0)
    assert np.isnan(found[:, 2]).all()
    expected = differences(loss, logits, direction).numpy()
    assert_allclose(found[:, [0, 3]], expected[:, [0, 3]], atol=1e-5, equal_nan=False)


def test_third_derivatives_raise(rng):
    batch = random_batch(rng)
    direction = normal(rng, batch.logits)
    with pytest.raises(LookupError, match="third derivative"):
        gradient_of(lambda x: nested_tapes(loss_of(batch), x, direction), tf.constant(batch.logits))
    with pytest.raises(tf.errors.InvalidArgumentError, match="third derivative"):
        tf.function(gradient_of)(
            lambda x: nested_tapes(loss_of(batch), x, direction), tf.constant(batch.logits)
        )


def test_an_accumulator_around_a_graph(rng):
    batch = random_batch(rng)
    logits, direction = tf.constant(batch.logits), normal(rng, batch.logits)
    loss = tf.function(loss_of(batch))
    with tf.autodiff.ForwardAccumulator(logits, direction) as accumulator:
        losses = loss(logits)
    slopes = np.sum(batch.expected()[1] * direction.numpy(), (0, 2))
    assert_allclose(accumulator.jvp(losses), slopes, atol=1e-4)
    with pytest.raises(tf.errors.InvalidArgumentError, match="move the accumulator inside"):
        forward_over_reverse(loss, logits, direction)
