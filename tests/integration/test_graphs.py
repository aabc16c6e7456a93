"""The ops in tf.function, v1 graphs and SavedModels."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import loss_and_gradient, random_batch, rows_of
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc


@pytest.fixture
def batch(rng):
    return random_batch(rng, blank=-1)


@pytest.mark.parametrize("form", ["dense", "ragged", "sparse"])
@pytest.mark.parametrize("known_rank", [True, False])
@pytest.mark.parametrize("tape_inside", [True, False])
def test_unknown_shapes(batch, form, known_rank, tape_inside):
    labels, spec = {
        "dense": (batch.labels, tf.TensorSpec([None, None] if known_rank else None, tf.int32)),
        "ragged": (batch.ragged_labels(), tf.RaggedTensorSpec([None, None], tf.int32)),
        "sparse": (batch.ragged_labels().to_sparse(), tf.SparseTensorSpec([None, None], tf.int32)),
    }[form]
    compile_function = tf.function(
        input_signature=[spec, tf.TensorSpec([None] * 3 if known_rank else None)]
    )

    def loss(labels, logits):
        return ctc.ctc_loss(**batch.arguments(labels=labels, logits=logits))

    def gradient(labels, logits):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = (loss if tape_inside else compile_function(loss))(labels, logits)
        return tape.gradient(losses, logits)

    if tape_inside:
        actual = compile_function(gradient)(labels, batch.logits)
    else:
        actual = gradient(labels, tf.constant(batch.logits))
    assert_allclose(actual, batch.expected()[1], atol=2e-6)
    assert_allclose(compile_function(loss)(labels, batch.logits), batch.expected()[0], rtol=1e-6)


def test_errors_at_run_time_when_shapes_are_unknown():
    loss = tf.function(
        lambda x: ctc.ctc_loss([[1]], x, blank_index=5), input_signature=[tf.TensorSpec(None)]
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="blank_index 5 is out of range for 3"):
        loss(tf.zeros([2, 1, 3]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="rank 3"):
        loss(tf.zeros([2, 3]))


@pytest.mark.parametrize("rows", [None, 5])
def test_static_shapes_match_tensorflow(rows):
    with tf.Graph().as_default():
        logits = tf.compat.v1.placeholder(tf.float32, [None, rows, 7])
        lengths = tf.compat.v1.placeholder(tf.int32, [None])
        labels = tf.compat.v1.placeholder(tf.int32, [None, None])
        assert ctc.ctc_loss(labels, logits).shape.as_list() == [rows]
        assert ctc.ctc_posteriors(labels, logits).shape.as_list() == [None, rows, 7]
        for name, options in [("greedy", {}), ("beam_search", {"top_paths": 3})]:
            ours, theirs = (
                tf.nest.flatten(
                    getattr(module, f"ctc_{name}_decoder")(logits, lengths, **options),
                    expand_composites=True,
                )
                for module in (ctc, tf.nn)
            )
            assert [(x.shape.as_list(), x.dtype) for x in ours] == [
                (x.shape.as_list(), x.dtype) for x in theirs
            ]


def test_v1_session(batch):
    labels = batch.ragged_labels().to_sparse()
    fed = tf.compat.v1.SparseTensorValue(labels.indices.numpy(), labels.values.numpy(), [5, 9])
    (greedy,), _ = ctc.ctc_greedy_decoder(batch.logits, batch.logit_length)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        logits = tf.compat.v1.placeholder(tf.float32, [None, None, None])
        labels = tf.compat.v1.sparse_placeholder(tf.int32)
        loss = ctc.compat.v1.ctc_loss(labels, logits, batch.logit_length)
        (decoded,), _ = ctc.compat.v1.ctc_greedy_decoder(logits, batch.logit_length)
        feed = {logits: batch.logits, labels: fed}
        losses, values = session.run([loss, decoded.values], feed)
        (gradient,) = session.run(tf.gradients(loss, logits), feed)
    assert_allclose(losses, batch.expected()[0], rtol=1e-6)
    assert_allclose(gradient, batch.expected()[1], atol=2e-6)
    assert_array_equal(values, greedy.values)


def test_saved_model_in_a_new_process(batch, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None, None, None])])
    def run(logits):
        (beam,), _ = ctc.ctc_beam_search_decoder(logits, batch.logit_length, token_threshold=5.0)
        (greedy,), _ = ctc.ctc_greedy_decoder(logits, batch.logit_length)
        return ctc.ctc_loss(**batch.arguments(logits=logits)), beam.values, greedy.values

    module = tf.Module()
    module.run = run
    tf.saved_model.save(module, tmp_path / "model")
    np.save(tmp_path / "logits.npy", batch.logits)
    code = """
import numpy as np, tensorflow as tf, tf_ctc_ops
logits = tf.Variable(np.load("logits.npy"))
with tf.GradientTape() as tape:
    results = tf.saved_model.load("model").run(logits)
np.savez("results.npz", *results, tape.gradient(results[0], logits))
"""
    run_after_tensorflow(code, cwd=tmp_path)
    expected = [*run(batch.logits), loss_and_gradient(**batch.arguments())[1]]
    for actual, wanted in zip(np.load(tmp_path / "results.npz").values(), expected, strict=True):
        assert_array_equal(actual, wanted)


def test_decoding_in_a_dataset(batch):
    def decode(logits):
        return ctc.ctc_beam_search_decoder(logits, batch.logit_length)[0][0]

    (decoded,) = tf.data.Dataset.from_tensors(batch.logits).map(decode)
    assert rows_of(decoded) == rows_of(decode(batch.logits))


def test_posteriors_have_no_silent_derivative(batch):
    with pytest.raises(LookupError, match="TfCtcPosteriors"):
        loss_and_gradient(ctc.ctc_posteriors, **batch.arguments())


@pytest.mark.parametrize(
    ("ours", "theirs"), [(ctc, tf.nn), (ctc.compat.v1, tf.compat.v1.nn)], ids=["v2", "v1"]
)
def test_positional_arguments_match_tensorflow(ours, theirs):
    for name in (name for name in dir(theirs) if name.startswith(("ctc_", "collapse_"))):
        mine = inspect.signature(getattr(ours, name)).parameters.values()
        mine = [p for p in mine if p.kind != p.KEYWORD_ONLY]
        wanted = inspect.signature(getattr(theirs, name)).parameters.values()
        for a, b in zip(mine, wanted, strict=True):
            assert a.name == b.name
            assert b.default in (b.empty, a.default)
