"""compile, fit, evaluate, predict and .keras files."""

import keras
import keras_models as models
import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc

WEIGHTS = np.array([1, 0, 2, 0.5], np.float32)
BATCHES = [
    (*models.make_batch(seed, frames=frames), WEIGHTS) for seed, frames in enumerate([9, 14])
]


@pytest.fixture(scope="module")
def expected_kernel():
    """The weights after an epoch, by ctc_loss and a plain loop."""
    layer = models.projection()
    for (features, lengths), labels, weights in BATCHES:
        with tf.GradientTape() as tape:
            losses = ctc.ctc_loss(labels, layer(features), None, lengths, False)
            loss = tf.reduce_mean(losses * weights)
        for weight, gradient in zip(layer.weights, tape.gradient(loss, layer.weights), strict=True):
            weight.assign_sub(0.1 * gradient)
    return layer.get_weights()[0]


@pytest.fixture
def policy(request):
    keras.config.set_dtype_policy(request.param)
    yield request.param
    keras.config.set_dtype_policy("float32")


def with_labels(form):
    def convert(labels):
        ragged = tf.RaggedTensor.from_tensor(labels, padding=-1)
        return {"dense": labels.astype(np.float32), "ragged": ragged, "sparse": ragged.to_sparse()}[
            form
        ]

    return models.dataset_of([(x, convert(y), w) for x, y, w in BATCHES])


@pytest.mark.parametrize(
    ("make", "form", "jit", "policy"),
    [
        (models.functional, "dense", False, "float32"),
        (models.functional, "dense", True, "mixed_float16"),
        (models.functional, "ragged", True, "float32"),
        (models.functional, "sparse", False, "mixed_float16"),
        (models.Subclassed, "sparse", True, "mixed_bfloat16"),
        (models.Subclassed, "ragged", False, "mixed_bfloat16"),
    ],
    indirect=["policy"],
)
def test_fit_and_evaluate(expected_kernel, make, form, jit, policy):
    model = models.compiled(make(), jit_compile=jit, auto_scale_loss=False)
    assert model.jit_compile == jit
    dataset = with_labels(form)
    model.fit(dataset, verbose=0, shuffle=False)
    tolerance = 1e-5 if policy == "float32" else 2e-2
    assert_allclose(model.get_weights()[0], expected_kernel, atol=tolerance)

    losses, metrics = [], models.error_rates()
    for inputs, labels, weights in BATCHES:
        losses.append(ctc.keras.CTCLoss()(labels, model(inputs), weights))
        for metric in metrics:
            metric.update_state(labels, model(inputs), weights)
    logs = model.evaluate(dataset, verbose=0, return_dict=True)
    assert_allclose(logs["loss"], np.mean(losses), rtol=10 * tolerance)
    for metric in metrics:
        assert_allclose(logs[metric.name], metric.result(), rtol=10 * tolerance)


@pytest.mark.parametrize("policy", ["mixed_float16"], indirect=True)
def test_loss_scaling_backs_off_and_learns(policy):
    model = models.compiled(models.functional())
    history = model.fit(with_labels("dense"), epochs=8, verbose=0, shuffle=False).history
    assert history["loss"][-1] < history["loss"][0]


def with_loss_layer():
    inputs = [
        keras.Input((None, models.FEATURES)),
        keras.Input(()),
        keras.Input((None,)),
        keras.Input(()),
    ]
    features, lengths, labels, weights = inputs
    logits = ctc.keras.CTCLossLayer()(labels, models.projection()(features), None, lengths, weights)
    return keras.Model(inputs, logits)


@pytest.mark.parametrize("jit", [False, True])
def test_loss_layer(expected_kernel, jit):
    model = with_loss_layer()
    model.compile(keras.optimizers.SGD(0.1), jit_compile=jit)
    model.fit(models.dataset_of([((*x, y, w),) for x, y, w in BATCHES]), verbose=0, shuffle=False)
    assert_allclose(model.get_weights()[0], expected_kernel, atol=1e-5)


@pytest.mark.parametrize("jit", [False, True])
def test_sequential_with_a_keras_mask(expected_kernel, jit):
    def zero_padded(features, lengths):
        return features * (np.arange(features.shape[1]) < lengths[:, None])[..., None]

    dataset = models.dataset_of([(zero_padded(*x), y, w) for x, y, w in BATCHES])
    layers = [keras.Input((None, models.FEATURES)), keras.layers.Masking(), models.projection()]
    model = models.compiled(keras.Sequential(layers), jit_compile=jit)
    model.fit(dataset, verbose=0, shuffle=False)
    assert_allclose(model.get_weights()[0], expected_kernel, atol=1e-5)

    reader = keras.Sequential([*layers, ctc.keras.CTCDecoder()])
    reader.compile(jit_compile=jit)
    expected = [ctc.keras.CTCDecoder()(layers[2](x[0]), x[1])["length"] for x, _, _ in BATCHES]
    assert_array_equal(reader.predict(dataset, verbose=0)["length"], np.concatenate(expected))


@pytest.mark.parametrize("policy", ["float32", "mixed_float16"], indirect=True)
@pytest.mark.parametrize("options", [{}, {"beam_width": 4, "top_paths": 2}])
def test_predict_over_batches_of_different_lengths(options, policy):
    model = models.with_decoder(models.functional(), vocabulary=models.VOCABULARY, **options)
    result = model.predict(with_labels("dense"), verbose=0)
    each = [model(inputs) for inputs, _, _ in BATCHES]
    assert_array_equal(result["text"], np.concatenate([x["text"] for x in each]))
    assert result["tokens"].to_list() == [row for x in each for row in x["tokens"].numpy().tolist()]


def test_keras_files_reload_without_custom_objects(tmp_path):
    trained = models.functional()
    loss = ctc.keras.CTCLoss(norm_by_label_length=True, reduction="sum")
    metrics = [ctc.keras.CharacterErrorRate(), ctc.keras.WordErrorRate(models.VOCABULARY)]
    trained.compile("sgd", loss, metrics=metrics)
    (features, lengths), labels, weights = BATCHES[0]
    trained.fit([features, lengths], labels, verbose=0)
    trained.save(tmp_path / "trained.keras")
    models.with_decoder(trained, vocabulary=models.VOCABULARY, beam_width=3).save(
        tmp_path / "reader.keras"
    )
    with_loss_layer().save(tmp_path / "layer.keras")
    np.savez(tmp_path / "inputs.npz", features, lengths, labels, weights)
    code = """
import keras, numpy as np, tf_ctc_ops
inputs = list(np.load("inputs.npz").values())
print(keras.saving.load_model("trained.keras").evaluate(inputs[:2], inputs[2], verbose=0))
print(keras.saving.load_model("reader.keras")(inputs[:2])["text"].numpy())
layer = keras.saving.load_model("layer.keras")
layer(inputs)
print(len(layer.losses))
"""
    text = ctc.keras.CTCDecoder(models.VOCABULARY, 3)(trained([features, lengths]))["text"].numpy()
    expected = [trained.evaluate([features, lengths], labels, verbose=0), text, 1]
    assert run_after_tensorflow(code, cwd=tmp_path).splitlines() == [*map(str, expected)]
