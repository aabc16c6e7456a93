"""What must hold on each of Keras's back ends. test_other_backends.py runs this on JAX and PyTorch.

The expected numbers come from the functions that follow `tf.nn`, which do not depend on Keras.
"""

import keras
import keras_models as models
import numpy as np
import pytest
import tensorflow as tf
from helpers import random_batch, rows_of, run_python
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal
from oracles import levenshtein

import tf_ctc_ops as ctc
from tf_ctc_ops._tensorflow.loss import projection

BACKEND = keras.config.backend()
# Keras compiles by default on JAX. On PyTorch, compiling takes minutes, so one test does it.
JIT = {"tensorflow": [False, True], "jax": [True], "torch": [False]}[BACKEND]
(FEATURES, LENGTHS), LABELS = models.make_batch(0, rows=6)
WEIGHTS = np.array([1, 0, 2, 0.5, 1, 3], np.float32)
KERNEL = np.random.default_rng(1).standard_normal((models.FEATURES, 4), np.float32)
REAL = np.arange(FEATURES.shape[1]) < LENGTHS[:, None]
ERRORS = (ValueError, RuntimeError, tf.errors.InvalidArgumentError)


def numpy(tensor):
    return ops.convert_to_numpy(tensor)


def reference_step(norm_by_label_length=False, **options):
    """The weighted mean loss, and the kernel after one step."""
    kernel = tf.Variable(KERNEL)
    with tf.GradientTape() as tape:
        losses = ctc.ctc_loss(LABELS, FEATURES @ kernel, None, LENGTHS, False, **options)
        losses /= np.float32((LABELS > 0).sum(1)) if norm_by_label_length else 1
        loss = tf.reduce_mean(losses * WEIGHTS)
    return float(loss), (kernel - 0.1 * tape.gradient(loss, kernel)).numpy()


def greedy(logits, lengths, blank=0):
    (tokens,), _ = ctc.ctc_greedy_decoder(logits.transpose(1, 0, 2), lengths, blank_index=blank)
    return rows_of(tokens)


def error_rate(guesses, truths, weights, vocabulary, split):
    guesses, truths = (
        [split(vocabulary.decode(np.array(x, int)).numpy().decode()) for x in rows]
        for rows in (guesses, truths)
    )
    return (weights @ [*map(levenshtein, guesses, truths)]) / (weights @ [*map(len, truths)])


def expected_logs(loss):
    rates = [
        error_rate(greedy(FEATURES @ KERNEL, LENGTHS), LABELS, WEIGHTS, models.VOCABULARY, split)
        for split in (list, str.split)
    ]
    return pytest.approx(dict(zip(["loss", "cer", "wer"], [loss, *rates], strict=True)), 1e-5)


def started(model):
    model.set_weights([KERNEL, np.zeros(4, np.float32)])
    return model


def one_step(model, *data, **options):
    logs = model.fit(*data, batch_size=len(LABELS), shuffle=False, verbose=0, **options).history
    return {name: values[0] for name, values in logs.items()}


@pytest.fixture
def policy(request):
    keras.config.set_dtype_policy(request.param)
    yield request.param
    keras.config.set_dtype_policy("float32")


@pytest.mark.parametrize("jit", JIT)
def test_evaluate_fit_and_predict(jit):
    model, (loss, kernel) = started(models.functional()), reference_step()
    reader, inputs = models.with_decoder(model), [FEATURES, LENGTHS]
    reader.compile(jit_compile=jit)
    out = reader.predict(inputs, batch_size=4, verbose=0)
    rows = [x[:n].tolist() for x, n in zip(out["tokens"], out["length"], strict=True)]
    assert rows == greedy(FEATURES @ KERNEL, LENGTHS)
    assert ((out["tokens"] >= 0).sum(1) == out["length"]).all()
    best = np.max(tf.nn.log_softmax(FEATURES @ KERNEL), -1)
    assert_allclose(out["score"], (best * REAL).sum(1), rtol=1e-5)

    models.compiled(model, jit_compile=jit)
    logs = model.evaluate(inputs, LABELS, sample_weight=WEIGHTS, verbose=0, return_dict=True)
    assert logs == expected_logs(loss)
    assert one_step(model, inputs, LABELS, sample_weight=WEIGHTS) == expected_logs(loss)
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "policy"),
    [
        ({"norm_by_times": True, "delay_penalty": 0.1, "norm_by_label_length": True}, "float32"),
        ({"input_kind": "log_probs"}, "float32"),
        ({}, "mixed_bfloat16"),
        ({}, "mixed_float16"),
    ],
    indirect=["policy"],
)
def test_options_and_mixed_precision(options, policy):
    model, (loss, kernel) = started(models.functional()), reference_step(**options)
    model.compile(keras.optimizers.SGD(0.1), ctc.keras.CTCLoss(**options), auto_scale_loss=False)
    logs = one_step(model, [FEATURES, LENGTHS], np.float32(LABELS), sample_weight=WEIGHTS)
    tolerance = 1e-5 if policy == "float32" else 2e-2
    assert_allclose(logs["loss"], loss, rtol=tolerance)
    assert_allclose(model.get_weights()[0], kernel, atol=tolerance)


@pytest.mark.parametrize("ends_in_mask_frames", [False, True])
def test_keras_masks(ends_in_mask_frames):
    rows = [x[:n] for x, n in zip(FEATURES, LENGTHS, strict=True)]
    layers = [keras.Input((None, models.FEATURES)), keras.layers.Masking(), models.projection()]
    model = keras.Sequential(layers + [ctc.keras.MaskFrames()] * ends_in_mask_frames)
    loss, kernel = reference_step()
    models.compiled(model)
    for side in ("pre", "post"):
        padded = keras.utils.pad_sequences(rows, 14, "float32", side)
        # Padding would be read as a label with this bias.
        model.set_weights([KERNEL, np.array([0, 1e-6, 0, 0], np.float32)])
        logs = model.evaluate(padded, LABELS, sample_weight=WEIGHTS, verbose=0, return_dict=True)
        assert logs == expected_logs(loss), side
        assert one_step(model, padded, LABELS, sample_weight=WEIGHTS) == expected_logs(loss), side
        assert_allclose(model.get_weights()[0], kernel, atol=1e-5, err_msg=side)


def with_own_loss(kind, **options):
    inputs = [keras.Input(shape) for shape in ((None, models.FEATURES), (), (None,), ())]
    features, lengths, labels, weights = inputs
    if kind == "head":
        output = ctc.keras.CTCHead(4, **options)(features, labels, lengths, weights)
    else:
        logits = models.projection()(features)
        output = ctc.keras.CTCLossLayer(**options)(labels, logits, None, lengths, weights)
    return started(keras.Model(inputs, output))


@pytest.mark.parametrize("jit", JIT)
@pytest.mark.parametrize("kind", ["layer", "head"])
def test_layers_that_add_the_loss(kind, jit, monkeypatch, tmp_path):
    monkeypatch.setattr(projection, "CHUNK_VALUES", 120)
    with_own_loss(kind, norm_by_label_length=True).save(tmp_path / "model.keras")
    model, (loss, kernel) = keras.saving.load_model(tmp_path / "model.keras"), reference_step(True)
    model.compile(keras.optimizers.SGD(0.1), jit_compile=jit)
    features = np.where(REAL[..., None], FEATURES, np.nan) if kind == "head" else FEATURES
    assert_allclose(one_step(model, [features, LENGTHS, LABELS, WEIGHTS])["loss"], loss, rtol=1e-5)
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)


@pytest.mark.parametrize("policy", ["mixed_bfloat16"], indirect=True)
def test_the_head_under_mixed_precision(policy):
    model, (loss, kernel) = with_own_loss("head"), reference_step()
    model.compile(keras.optimizers.SGD(0.1))
    assert_allclose(one_step(model, [FEATURES, LENGTHS, LABELS, WEIGHTS])["loss"], loss, rtol=2e-2)
    assert_allclose(model.get_weights()[0], kernel, atol=2e-2)


def test_the_head_gives_logits_and_honours_masks():
    head, labels = ctc.keras.CTCHead(4, -1, use_bias=False), np.where(LABELS > 0, LABELS - 1, 3)
    head.build(FEATURES.shape)
    head.set_weights([KERNEL])
    expected = ctc.ctc_loss(labels, FEATURES @ KERNEL, None, LENGTHS, False, blank_index=-1)
    rows = [x[:n] for x, n in zip(FEATURES, LENGTHS, strict=True)]
    masked = keras.layers.Masking()(keras.utils.pad_sequences(rows, 14, "float32"))
    assert_allclose(numpy(head(FEATURES)), FEATURES @ KERNEL, atol=1e-6)
    assert_allclose(numpy(head(masked, labels)), expected, rtol=1e-5)
    for logits in (head(masked), head(FEATURES, lengths=LENGTHS)):
        losses = ctc.keras.CTCLoss(-1, reduction=None)(labels, logits)
        assert_allclose(numpy(losses), expected, rtol=1e-5)


@pytest.mark.parametrize("form", ["ragged", "sparse"])
def test_tensorflows_labels_keep_class_0_apart_from_padding(rng, form):
    batch = random_batch(rng, blank=-1)
    labels = batch.ragged_labels() if form == "ragged" else batch.ragged_labels().to_sparse()
    logits = ctc.keras.MaskFrames(-1)(batch.logits.transpose(1, 0, 2), batch.logit_length)
    losses = ctc.keras.CTCLoss(-1, reduction=None)(labels, logits)
    assert_allclose(numpy(losses), batch.expected()[0], rtol=1e-6)


@pytest.mark.parametrize("split", [list, str.split])
def test_error_rates_of_subwords(rng, split):
    vocabulary = ctc.Vocabulary(["<blk>", "▁", "▁ab", "a", "b", "▁語é", "<unk>"])
    metric = (ctc.keras.CharacterErrorRate if split is list else ctc.keras.WordErrorRate)(
        vocabulary
    )
    batch, weights = random_batch(rng, 30, 16, 12), rng.integers(0, 3, 30)
    batch.logit_length[1], batch.label_length[2] = 0, 0
    logits = batch.logits.transpose(1, 0, 2)
    metric(batch.ragged_labels(), ctc.keras.MaskFrames()(logits, batch.logit_length), weights)
    guesses = greedy(logits, batch.logit_length)
    expected = error_rate(guesses, batch.label_lists(), weights, vocabulary, split)
    assert_allclose(numpy(metric.result()), expected, rtol=1e-6)


def test_nan_and_rows_without_an_alignment():
    logits = np.float32(9 * np.eye(3)[[[1, 0, 2]] * 3])
    logits[1, 2, 0], labels = np.nan, np.array([[1, 2, 0], [1, 2, 0], [1, 1, 1]])
    for policy, infeasible in (("zero", 0), ("inf", np.inf)):
        losses = ctc.keras.CTCLoss(on_infeasible=policy, reduction=None)(labels, logits)
        assert_allclose(numpy(losses), [0, np.nan, infeasible], atol=1e-3)
    out = ctc.keras.CTCDecoder()(logits)
    assert_array_equal(numpy(out["length"]), [2, 0, 2])
    assert_array_equal(np.isnan(numpy(out["score"])), [False, True, False])


@pytest.mark.parametrize("jit", JIT)
def test_too_few_frames_show_in_the_loss_and_spare_the_weights(jit):
    model = started(models.functional())
    model.compile(keras.optimizers.SGD(0.1), ctc.keras.CTCLoss(), jit_compile=jit)
    inputs = [FEATURES, np.where(WEIGHTS == 0, 0, LENGTHS)]
    loss, kernel = reference_step()
    assert model.evaluate(inputs, LABELS, sample_weight=1 + WEIGHTS, verbose=0) == np.inf
    assert_allclose(one_step(model, inputs, LABELS, sample_weight=WEIGHTS)["loss"], loss, 1e-5)
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)
    assert one_step(model, [FEATURES, 0 * LENGTHS], LABELS)["loss"] == np.inf
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)
    for kind in ("layer", "head"):
        model = with_own_loss(kind)
        model.compile(keras.optimizers.SGD(0.1), jit_compile=jit)
        assert_allclose(one_step(model, [*inputs, LABELS, WEIGHTS])["loss"], loss, 1e-5)
        assert one_step(model, [*inputs, LABELS, 1 + WEIGHTS])["loss"] == np.inf
        assert np.isfinite(model.get_weights()[0]).all()


@pytest.mark.parametrize("jit", JIT)
@pytest.mark.parametrize(
    ("options", "policy"),
    [
        ({}, "float32"),
        ({"backend": "portable"}, "float32"),
        ({"norm_by_times": True}, "float32"),
        ({}, "mixed_bfloat16"),
        ({}, "mixed_float16"),
    ],
    indirect=["policy"],
)
def test_a_model_that_ends_in_a_softmax(options, policy, jit):
    features, lengths = keras.Input((None, models.FEATURES)), keras.Input(())
    probs = ctc.keras.MaskFrames()(keras.layers.Dense(4, "softmax")(features), lengths)
    model, (loss, kernel) = (
        started(keras.Model([features, lengths], probs)),
        reference_step(**options),
    )
    tolerance = 1e-5 if policy == "float32" else 3e-2
    score = ctc.keras.CTCDecoder()(model([FEATURES, LENGTHS]))["score"]
    best = np.max(tf.nn.log_softmax(FEATURES @ KERNEL), -1)
    assert_allclose(numpy(score), (best * REAL).sum(1), rtol=tolerance)
    optimizer = keras.optimizers.SGD(0.1)
    model.compile(optimizer, ctc.keras.CTCLoss(**options), auto_scale_loss=False, jit_compile=jit)
    logs = one_step(model, [FEATURES, LENGTHS], LABELS, sample_weight=WEIGHTS)
    assert_allclose(logs["loss"], loss, rtol=tolerance)
    assert_allclose(model.get_weights()[0], kernel, atol=tolerance)


@pytest.mark.parametrize("backend", ["auto", "portable"])
def test_each_row_is_taken_for_its_own_kind(rng, backend):
    rows = np.float32([rng.dirichlet(np.ones(5), 30)] * 6)
    rows[1] = np.log(rows[1])
    rows[2] *= 1.1
    rows[3] *= 0.9
    rows[4, 19, :2] += [-1, 1]  # It sums to 1, but the last real frame is negative.
    rows[5, :, 1:3] = rows[5, :, 1:3].sum(-1, keepdims=True) * [1, 0]
    rows[:, 20:] = np.nan
    labels, lengths = np.tile([1, 3, 3], (6, 1)), np.full(6, 20)
    as_probs, as_logits = (
        ctc.ctc_loss(labels, rows, None, lengths, False, input_kind=x) for x in ("probs", "logits")
    )
    expected = np.where([1, 0, 0, 0, 0, 1], as_probs, as_logits)
    loss = ctc.keras.CTCLoss(reduction=None, backend=backend)
    for frames in (rows[:, :20], ctc.keras.MaskFrames()(rows, lengths)):
        assert_allclose(numpy(loss(labels, frames)), expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4)])
def test_empty_frames_have_no_kind(shape):
    masked = ctc.keras.MaskFrames()(np.zeros(shape, np.float32), np.zeros(shape[0], np.int32))
    assert tuple(masked.shape) == shape


def test_the_loss_under_remat():
    layer = ctc.keras.MaskFrames()
    function = keras.remat(lambda x: ctc.keras.CTCLoss(reduction=None)(LABELS, layer(x, LENGTHS)))

    class RowLosses(keras.layers.Layer):
        def call(self, logits):
            return function(logits)

        def compute_output_shape(self, shape):
            return shape[:1]

    model = started(
        keras.Sequential([keras.Input(FEATURES.shape[1:]), models.projection(), RowLosses()])
    )
    model.compile(keras.optimizers.SGD(0.1), lambda weights, losses: weights * losses)
    loss, kernel = reference_step()
    assert_allclose(one_step(model, FEATURES, WEIGHTS)["loss"], loss, rtol=1e-5)
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)


def test_bad_input_names_its_cause():
    logits, one = np.zeros((1, 4, 3), np.float32), np.array([[1]])
    for function, arguments, message in [
        (ctc.keras.CTCLoss(), (3 * one, logits), "row 0"),
        (ctc.keras.CTCLoss(), (1.5 * one, logits), "whole numbers"),
        (ctc.keras.CTCLoss(), (np.ones((2, 1)), logits), "batch size"),
        (ctc.keras.CTCLoss(on_infeasible="error"), (np.ones((1, 4)), logits), "no alignment"),
        (ctc.keras.CTCLossLayer(), (one, logits, None, [5]), "logit_length"),
        (ctc.keras.CTCHead(3), (logits, 3 * one), "row 0"),
        (ctc.keras.MaskFrames(), (logits, [5]), r"row\W+0\W+is\W+5"),
        (ctc.keras.MaskFrames(), (logits, [1, 1]), "batch size"),
        (ctc.keras.MaskFrames(), (logits,), "needs lengths"),
        (ctc.keras.WordErrorRate(ctc.Vocabulary("_ab")), (3 * one, logits), "past the 3 tokens"),
    ]:
        with pytest.raises(ERRORS, match=message):
            numpy(function(*arguments))


@pytest.mark.skipif(BACKEND == "tensorflow", reason="this is for JAX and PyTorch")
def test_text_is_refused_here_but_the_model_exports_with_it_on_tensorflow(tmp_path, monkeypatch):
    for options in ({"vocabulary": models.VOCABULARY}, {"beam_width": 4}):
        with pytest.raises(RuntimeError, match=f"KERAS_BACKEND=tensorflow, since {BACKEND} has no"):
            ctc.keras.CTCDecoder(**options)
    model = models.compiled(models.functional())
    one_step(model, [FEATURES, LENGTHS], LABELS)
    model.save(tmp_path / "model.keras")
    code = """
import os
os.environ["KERAS_BACKEND"] = "tensorflow"
import keras, keras_models as models, numpy as np, tensorflow as tf
(features, lengths), labels = models.make_batch(0, rows=6)
model = keras.saving.load_model("model.keras")
print(*model.evaluate([features, lengths], labels, verbose=0))
models.with_decoder(model, vocabulary=models.VOCABULARY).export("reader", verbose=False)
reader = tf.saved_model.load("reader")
print(reader.serve([features, np.float32(lengths)])["text"].numpy())
"""
    logs, text = run_python(code, cwd=tmp_path).splitlines()
    expected = model.evaluate([FEATURES, LENGTHS], LABELS, verbose=0)
    assert_allclose(np.float32(logs.split()), expected, rtol=1e-5)
    tokens = models.with_decoder(model).predict([FEATURES, LENGTHS], verbose=0)["tokens"]
    assert text == str(models.VOCABULARY.decode(tokens).numpy())


@pytest.mark.skipif(BACKEND != "torch", reason="this is for PyTorch")
def test_torch_compile():
    model, (loss, kernel) = started(models.functional()), reference_step()
    model.compile(keras.optimizers.SGD(0.1), ctc.keras.CTCLoss(), jit_compile=True)
    logs = one_step(model, [FEATURES, LENGTHS], LABELS, sample_weight=WEIGHTS)
    assert_allclose(logs["loss"], loss, rtol=1e-5)
    assert_allclose(model.get_weights()[0], kernel, atol=1e-5)
