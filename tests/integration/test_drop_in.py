"""Whatever `tf.nn` accepts gives the same result here, argument by argument."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import random_batch
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*INTEGERS, "float16", "float32", "float64"]


def forms_of(value):
    """The ways in which a program may hold a value."""
    if isinstance(value, tf.SparseTensor):
        yield from (tf.cast(value, dtype) for dtype in INTEGERS)
    elif isinstance(value, bool):
        yield from (value, np.bool_(value), int(value))
    elif isinstance(value, int):
        yield from (value, float(value), np.int8(value), np.float32(value), np.array(value))
        yield from (tf.constant(value), tf.constant(value, tf.int64), tf.Variable(value))
    else:
        yield from (value.astype(dtype) for dtype in [*DTYPES, object])
        yield from (tf.constant(value.astype(dtype)) for dtype in DTYPES)
        yield from (value.tolist(), value.astype(float).tolist(), tuple(value))
        yield from (list(tf.constant(value)), tf.Variable(value))


def calls_on(batch):
    """Each function of tf.nn, ours, and arguments for both."""
    sparse, lengths = batch.ragged_labels().to_sparse(), batch.logit_length
    loss = batch.arguments(blank_index=4, logits_time_major=True)
    frames = {"inputs": batch.logits, "sequence_length": lengths}
    search = frames | {"beam_width": 120, "top_paths": 2}
    v1 = tf.compat.v1.nn
    return {
        "dense loss": (tf.nn.ctc_loss, ctc.ctc_loss, loss),
        "sparse loss": (tf.nn.ctc_loss, ctc.ctc_loss, loss | {"labels": sparse}),
        "v1 loss": (v1.ctc_loss, ctc.compat.v1.ctc_loss, frames | {"labels": sparse}),
        "greedy": (
            tf.nn.ctc_greedy_decoder,
            ctc.ctc_greedy_decoder,
            frames | {"merge_repeated": False, "blank_index": 1},
        ),
        "beam": (tf.nn.ctc_beam_search_decoder, ctc.ctc_beam_search_decoder, search),
    }


@pytest.mark.parametrize("name", ["dense loss", "sparse loss", "v1 loss", "greedy", "beam"])
@pytest.mark.parametrize("seed", range(2))
def test_every_form_of_each_argument(name, seed):
    rng = np.random.default_rng(seed)
    batch = random_batch(rng, 2, 4, 2, 5, blank=4)
    batch.logit_length[:], batch.label_length[1] = (4, 3), rng.integers(1, 3)
    # Whole numbers survive every dtype. These differ, so the decoders meet no ties.
    batch.logits = rng.permuted(np.tile([0, 1, 3, 4, 6], (4, 2, 1)), axis=2).astype(np.float32)
    theirs, ours, arguments = calls_on(batch)[name]
    for key, value in arguments.items():
        compared = 0
        for form in forms_of(value):
            try:
                expected = theirs(**arguments | {key: form})
            except (TypeError, ValueError, tf.errors.OpError):
                continue
            actual = ours(**arguments | {key: form})
            if name == "beam":
                actual, expected = actual[1], expected[1]  # Hypotheses of equal score may swap.
            pairs = (tf.nest.flatten(x, expand_composites=True) for x in (actual, expected))
            for a, b in zip(*pairs, strict=True):
                tolerance = 1e-2 if a.dtype == tf.float16 else 1e-4
                assert_allclose(a, b, rtol=tolerance, err_msg=f"{key}={form!r}")
            compared += 1
        assert compared > 0, key


@pytest.mark.parametrize("lengths", [np.array([2.5]), np.array([np.nan]), np.array([np.inf])])
def test_lengths_are_never_rounded(lengths):
    with pytest.raises(TypeError, match="sequence_length must be whole numbers"):
        ctc.ctc_greedy_decoder(tf.zeros([3, 1, 3]), lengths)
    with pytest.raises(tf.errors.InvalidArgumentError, match="logit_length must be whole numbers"):
        ctc.ctc_loss([[1]], tf.zeros([3, 1, 3]), [1], tf.constant([2.5]))
