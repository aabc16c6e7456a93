import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import random_batch
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc
from tf_ctc_ops._tensorflow.loss import projection

DEPTH, CLASSES = 6, 23


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Gives these small problems three blocks and many chunks."""
    monkeypatch.setattr(projection, "BLOCK_CLASSES", 10)
    monkeypatch.setattr(projection, "CHUNK_VALUES", 100)


def make_arguments(rng, blank=0, dtype=np.float32):
    batch = random_batch(rng, classes=CLASSES, blank=blank)
    batch.labels[0, 2:5] = batch.labels[0, 0]
    features = rng.standard_normal((*batch.logits.shape[:2], DEPTH))
    weights = {
        "kernel": rng.standard_normal((DEPTH, CLASSES)),
        "bias": rng.standard_normal(CLASSES),
    }
    floats = {name: x.astype(dtype) for name, x in {"features": features, **weights}.items()}
    return {name: x for name, x in batch.arguments(**floats).items() if name != "logits"}


def plain(features, kernel, bias, **arguments):
    return ctc.ctc_loss(logits=tf.einsum("tbd,dc->tbc", features, kernel) + bias, **arguments)


def run(function, arguments, wrap=lambda f: f):
    """The losses, and the gradients of their weighted sum by the features, kernel and bias."""
    names = "features", "kernel", "bias"

    def step(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            losses = function(**arguments | dict(zip(names, inputs, strict=True)))
        weights = tf.cast(tf.range(1, tf.size(losses) + 1), losses.dtype)
        return [losses, *tape.gradient(losses, inputs, weights)]

    results = wrap(step)(*(tf.constant(arguments[name]) for name in names))
    return [tf.cast(x, tf.float64).numpy() for x in results]


def assert_match(results, expected, tolerance=2e-6):
    for result, wanted in zip(results, expected, strict=True):
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        assert_allclose(result, wanted, rtol=0, atol=tolerance * scale)


def in_float64(arguments):
    return arguments | {x: np.float64(arguments[x]) for x in ("features", "kernel", "bias")}


WRAPPERS = {
    "eager": lambda f: f,
    "graph": tf.function,
    "unknown shapes": lambda f: tf.function(f, input_signature=[tf.TensorSpec(None)] * 3),
    "xla": lambda f: tf.function(f, jit_compile=True),
}


@pytest.mark.parametrize("mode", WRAPPERS)
@pytest.mark.parametrize("blank", [0, 12, -1])
def test_matches_the_plain_loss_and_never_reads_padding(rng, mode, blank):
    arguments = make_arguments(rng, blank)
    arguments["logit_length"][1:3], arguments["label_length"][1:4] = (0, 2), (0, 5, 0)
    arguments["bias"][np.setdiff1d(np.arange(1, 12), arguments["labels"])] = -np.inf
    expected = run(plain, in_float64(arguments))
    arguments["features"][np.arange(40)[:, None] >= arguments["logit_length"]] = np.nan
    arguments["labels"][np.arange(9) >= arguments["label_length"][:, None]] = 10**6
    assert np.isinf(expected[0][2])
    assert_match(run(ctc.ctc_loss_from_features, arguments, WRAPPERS[mode]), expected)


@pytest.mark.parametrize("mode", ["eager", "xla"])
@pytest.mark.parametrize("form", ["ragged", "sparse", "padded"])
def test_forms_of_labels(rng, form, mode):
    arguments = make_arguments(rng, -1)
    expected = run(plain, in_float64(arguments))
    ragged = tf.RaggedTensor.from_tensor(arguments["labels"], arguments.pop("label_length"))
    forms = {
        "ragged": ragged,
        "sparse": ragged.to_sparse(),
        "padded": ragged.to_tensor(CLASSES - 1),
    }
    arguments["labels"] = forms[form]
    assert_match(run(ctc.ctc_loss_from_features, arguments, WRAPPERS[mode]), expected)


def test_batch_major_variables_no_bias_and_a_tape_around_a_graph(rng):
    arguments = make_arguments(rng)
    features, kernel = arguments["features"].transpose(1, 0, 2), tf.Variable(arguments["kernel"])
    function, labels = tf.function(ctc.ctc_loss_from_features), tf.constant(arguments["labels"])
    with tf.GradientTape(persistent=True) as tape:
        losses = function(labels, features, kernel, logits_time_major=False)
        expected = ctc.ctc_loss(labels, features @ kernel, logits_time_major=False)
    assert_match(*([x.numpy(), tape.gradient(x, kernel).numpy()] for x in (losses, expected)))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float16", 5e-3), ("bfloat16", 3e-2), ("float64", 1e-13)]
)
def test_other_precisions(rng, dtype, tolerance):
    arguments = make_arguments(rng, dtype=np.float64 if dtype == "float64" else np.float32)
    mixed = arguments | {"features": tf.cast(arguments["features"], dtype)}
    assert ctc.ctc_loss_from_features(**mixed).dtype == dtype
    assert_match(
        run(ctc.ctc_loss_from_features, mixed), run(plain, in_float64(arguments)), tolerance
    )


def test_a_trained_models_small_gradient_survives_bfloat16():
    labels = [[3, 15, 7]]
    features = tf.cast(tf.one_hot([[3], [0], [15], [7]], CLASSES), tf.bfloat16)
    arguments = {"labels": labels, "kernel": 10 * np.eye(CLASSES, dtype="f"), "features": features}
    arguments["bias"] = np.zeros(CLASSES, "f")
    expected = run(plain, in_float64(arguments))
    assert np.abs(expected[1]).max() < 0.02
    assert_match(run(ctc.ctc_loss_from_features, arguments), expected, 2e-2)


@pytest.mark.parametrize("mode", ["eager", "xla"])
@pytest.mark.parametrize(("frames", "rows", "width"), [(0, 2, 1), (3, 0, 1), (3, 2, 0)])
def test_empty_axes(rng, mode, frames, rows, width):
    arguments = {name: make_arguments(rng)[name] for name in ("kernel", "bias")}
    arguments["features"] = np.ones((frames, rows, DEPTH), "f")
    arguments |= {"labels": np.ones((rows, width), int), "on_infeasible": "zero"}
    assert_match(run(ctc.ctc_loss_from_features, arguments, WRAPPERS[mode]), run(plain, arguments))


def test_nan_spoils_only_its_row(rng):
    arguments = make_arguments(rng)
    arguments["features"][3, 1, 0] = np.nan
    results, expected = run(ctc.ctc_loss_from_features, arguments), run(plain, arguments)
    assert np.isnan(results[0]).tolist() == [False, True, False, False, False]
    assert_match(results[:2], expected[:2])


@pytest.mark.parametrize("mode", ["eager", "graph"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": np.full((5, 9), CLASSES)}, f"row 0.* {CLASSES}"),
        ({"labels": np.zeros((5, 9), int)}, "blank"),
        ({"labels": np.ones((4, 9), int)}, "batch size"),
        ({"label_length": [10] * 5}, "label_length"),
        ({"logit_length": [41] * 5}, "logit_length"),
        ({"logit_length": [1] * 5, "on_infeasible": "error"}, "row 0 has no alignment"),
        ({"blank_index": CLASSES}, "blank_index"),
    ],
)
def test_bad_input_is_refused_as_by_the_plain_loss(rng, mode, changes, message):
    for function in (plain, ctc.ctc_loss_from_features):
        with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=message):
            run(function, make_arguments(np.random.default_rng(0)) | changes, WRAPPERS[mode])


def test_wrong_shapes_and_second_derivatives_are_refused(rng):
    arguments = make_arguments(rng)
    with pytest.raises(ValueError, match=r"kernel must have shape \(6, None\)"):
        ctc.ctc_loss_from_features(**arguments | {"kernel": arguments["kernel"].T})
    with pytest.raises(ValueError, match=r"bias must have shape \(23,\)"):
        ctc.ctc_loss_from_features(**arguments | {"bias": np.zeros(1, "f")})
    kernel = tf.Variable(arguments["kernel"])
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            losses = ctc.ctc_loss_from_features(**arguments | {"kernel": kernel})
        gradient = inner.gradient(losses, kernel)
    with pytest.raises(LookupError, match="no second derivative"):
        outer.gradient(gradient, kernel)


@pytest.mark.usefixtures("cpu_kernels_only")
@pytest.mark.parametrize("mode", ["eager", "graph", "xla", "tape outside"])
def test_the_logits_never_exist(mode):
    code = f"""
import resource, tensorflow as tf, tf_ctc_ops as ctc
loss = ctc.ctc_loss_from_features
loss = tf.function(loss) if "{mode}" == "tape outside" else loss

def step(features, kernel):
    with tf.GradientTape() as tape:
        tape.watch([features, kernel])
        losses = loss(tf.ones([8, 5], tf.int32), features, kernel)
    return tape.gradient(losses, [features, kernel])

step = tf.function(step, jit_compile="{mode}" == "xla") if "{mode}" in ("graph", "xla") else step
for frames in (10, 1000):
    step(tf.ones([frames, 8, 4]), tf.ones([4, 30000]))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""
    before, after = map(int, run_after_tensorflow(code).split())
    assert after - before < 300  # The logits alone are 960 MB.
