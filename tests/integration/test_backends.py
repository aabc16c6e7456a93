"""XLA and the portable form, against the plain kernels."""

import functools

import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import ROOT, loss_and_gradient, random_batch, rows_of
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc
from tf_ctc_ops._tensorflow import backends

InvalidArgument = tf.errors.InvalidArgumentError


def traced(jit, function=ctc.ctc_loss, **arguments):
    """The losses and a weighted gradient, from one tf.function with unknown shapes."""
    arrays = {k: v for k, v in arguments.items() if tf.is_tensor(v) or isinstance(v, np.ndarray)}

    def loose(value):
        if isinstance(value, (tf.RaggedTensor, tf.SparseTensor)):
            return tf.type_spec_from_value(value)
        return tf.TensorSpec([None] * len(value.shape), value.dtype)

    @tf.function(jit_compile=jit, input_signature=[{k: loose(v) for k, v in arrays.items()}])
    def step(arrays):
        with tf.GradientTape() as tape:
            tape.watch(arrays["logits"])
            losses = function(**arguments | arrays)
        weights = tf.cast(tf.range(tf.size(losses)) + 1, losses.dtype)
        return losses, tape.gradient(losses, arrays["logits"], weights)

    return [x.numpy().astype(float) for x in step(arrays)]


def awkward_batch(rng, kind="logits"):
    """Rows: full, infeasible, without frames, NaN, masked, and ordinary; NaN in the padding."""
    batch = random_batch(rng, 6, 24, 5, 6, blank=2)
    batch.label_length[1:5], batch.logit_length[1:3] = (5, 0, 2, 3), (4, 0)
    batch.logits[3, 3, 0] = np.nan
    batch.logits[::2, 4, batch.labels[4, 0]] = -np.inf
    batch.logits[np.arange(24)[:, None] >= batch.logit_length] = np.nan
    batch.logits = np.exp(batch.logits) if kind == "probs" else batch.logits
    return batch


VARIANTS = {
    "plain": lambda b: {},
    "log_probs": lambda b: {"input_kind": "log_probs", "norm_by_times": True},
    "probs": lambda b: {"input_kind": "probs", "on_infeasible": "zero"},
    "ragged": lambda b: {"labels": b.ragged_labels(), "label_length": None, "blank_index": -4},
    "sparse": lambda b: {"labels": b.ragged_labels().to_sparse()},
    "no lengths": lambda b: {
        "labels": tf.cast(b.ragged_labels().to_tensor(-1), tf.int64),
        "label_length": None,
        "logit_length": None,
        "logits": b.logits.transpose(1, 0, 2).astype(np.float64),
        "logits_time_major": False,
    },
    "bfloat16": lambda b: {"logits": tf.cast(b.logits, tf.bfloat16)},
    "no labels": lambda b: {"labels": b.labels[:, :0], "label_length": None},
    "no frames": lambda b: {"logits": b.logits[:0], "logit_length": None},
    "no rows": lambda b: {
        "labels": b.labels[:0],
        "logits": b.logits[:, :0],
        "label_length": None,
        "logit_length": None,
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    ("backend", "jit"), [("native", True), ("portable", False), ("portable", True)]
)
def test_same_results(rng, backend, jit, variant):
    batch = awkward_batch(rng, variant)
    arguments = batch.arguments(**VARIANTS[variant](batch))
    tolerance = 0 if backend == "native" else 1e-2 if variant == "bfloat16" else 1e-5
    actual, expected = traced(jit, **arguments, backend=backend), traced(False, **arguments)
    for a, b in zip(actual, expected, strict=True):
        assert_allclose(a, b, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("function", "op"), [(ctc.ctc_loss, "TfCtcLoss"), (ctc.ctc_posteriors, "TfCtcPosteriors")]
)
def test_xla_calls_our_kernels(rng, function, op):
    batch = random_batch(rng)
    arguments = tf.constant(batch.labels), tf.constant(batch.logits)
    compiled = tf.function(lambda labels, logits: function(labels, logits), jit_compile=True)
    assert f'custom_call_target="{op}"' in compiled.experimental_get_compiler_ir(*arguments)()
    assert_array_equal(compiled(*arguments), function(*arguments))


def test_gradient_from_outside_a_compiled_function(rng):
    batch = random_batch(rng)
    compiled = tf.function(
        lambda logits: ctc.ctc_loss(**batch.arguments(logits=logits)), jit_compile=True
    )
    assert_allclose(
        loss_and_gradient(compiled, logits=batch.logits)[1], batch.expected()[1], atol=2e-6
    )


def test_xla_with_sizes_that_depend_on_data(rng):
    batch = random_batch(rng)

    def step(logits, labels, keep, frames):
        logits = tf.gather(logits, tf.where(frames)[:, 0])
        logits, labels = tf.boolean_mask(logits, keep, axis=1), tf.boolean_mask(labels, keep)
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = ctc.ctc_loss(labels, logits)
        return losses, tape.gradient(losses, logits)

    arguments = [
        *map(
            tf.constant,
            (batch.logits, batch.labels, [True, False, True, False, True], np.arange(40) % 3 > 0),
        )
    ]
    for a, b in zip(tf.function(step, jit_compile=True)(*arguments), step(*arguments), strict=True):
        assert_array_equal(a, b)


def test_xla_after_a_late_import():
    code = """
import tensorflow as tf
tf.function(tf.square, jit_compile=True)(tf.ones(2))
import tf_ctc_ops as ctc
loss = tf.function(lambda x: ctc.ctc_loss([[1]], x, backend="native"), jit_compile=True)
print(float(loss(tf.zeros([1, 1, 2]))[0]))
"""
    assert float(run_after_tensorflow(code)) == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.array([[1], [7]])}, r"row\W+1\W+at position\W+0\W+is\W+7"),
        ({"logit_length": np.array([3, 4])}, r"row\W+1\W+is\W+4"),
        (
            {"logit_length": np.array([3, 0]), "on_infeasible": "error"},
            r"row\W+1\W+has no alignment",
        ),
    ],
)
def test_bad_rows_raise_or_are_nan(change, message):
    arguments = {"labels": np.array([[1], [2]]), "logits": np.zeros((3, 2, 4), np.float32)} | change
    for jit, backend in ((True, "native"), (False, "portable")):
        with pytest.raises(InvalidArgument, match=message):
            traced(jit, **arguments, backend=backend)
    assert_array_equal(np.isnan(traced(True, **arguments, backend="portable")[0]), [False, True])


def test_portable_stays_exact_on_long_rows(rng):
    batch = random_batch(rng, 1, 1000, 200, 32, scale=20)
    losses, gradient = traced(True, **batch.arguments(), backend="portable")
    assert_allclose(losses, batch.expected()[0], rtol=1e-6)
    assert_allclose(gradient, batch.expected()[1], atol=2e-5)


def test_portable_second_derivatives_raise(rng):
    batch = random_batch(rng, 2, 6, 1)
    logits = tf.Variable(batch.logits)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            losses = ctc.ctc_loss(**batch.arguments(logits=logits), backend="portable")
        gradient = inner.gradient(losses, logits)
    assert_allclose(gradient, batch.expected()[1], atol=2e-6)
    with pytest.raises(LookupError):
        outer.gradient(gradient, logits)


@pytest.fixture
def device_without_kernels(monkeypatch):
    monkeypatch.setattr(backends, "_visible_device_types", lambda: {"CPU", "TPU"})


@pytest.mark.usefixtures("device_without_kernels")
@pytest.mark.parametrize("jit", [False, True])
def test_auto_is_portable_only_where_xla_has_no_kernel(jit):
    function = tf.function(lambda x: ctc.ctc_loss([[1]], x), jit_compile=jit)
    graph = function.get_concrete_function(tf.zeros([2, 1, 3])).graph
    assert any(op.type == "TfCtcLoss" for op in graph.get_operations()) != jit


@pytest.mark.usefixtures("device_without_kernels")
@pytest.mark.parametrize("flag", ["preprocess_collapse_repeated", "ctc_merge_repeated"])
def test_v1_flags_in_the_portable_form(rng, flag):
    batch = random_batch(rng, classes=3, blank=-1)
    arguments = {
        "labels": batch.ragged_labels().to_sparse(),
        "logits": batch.logits,
        flag: "collapse" in flag,
    }
    actual, expected = (traced(jit, ctc.compat.v1.ctc_loss, **arguments) for jit in (True, False))
    for a, b in zip(actual, expected, strict=True):
        assert_allclose(a, b, atol=1e-5, rtol=1e-5)


def test_greedy_under_xla(rng):
    batch = awkward_batch(rng)
    arguments = np.round(batch.logits).transpose(1, 0, 2), batch.logit_length
    decoder = ctc.keras.CTCDecoder()
    actual = tf.function(lambda x, n: decoder(x, n), jit_compile=True)(*arguments)
    for name, expected in decoder(*arguments).items():
        assert_allclose(actual[name], expected, rtol=1e-6)
    with pytest.raises(ValueError, match="outside the function"):
        tf.function(ctc.ctc_beam_search_decoder, jit_compile=True)(batch.logits, batch.logit_length)


@pytest.mark.parametrize("shape", [(16, 4, 5), (200, 9, 3), (3, 2, 1), (0, 2, 3)])
def test_the_sparse_greedy_decoder_compiles(rng, shape):
    logits = rng.standard_normal(shape).astype(np.float32)
    lengths = rng.integers(0, shape[0] + 1, shape[1])
    (actual,), scores = tf.function(ctc.ctc_greedy_decoder, jit_compile=True)(logits, lengths)
    (expected,), expected_scores = (
        tf.nn.ctc_greedy_decoder(logits, lengths)
        if shape[0]
        else ctc.ctc_greedy_decoder(logits, lengths)
    )
    for part in ("indices", "values", "dense_shape"):
        assert_array_equal(getattr(actual, part), getattr(expected, part), strict=True)
    assert_allclose(scores, expected_scores, atol=1e-4)


@pytest.mark.parametrize("source", ["decoder", "masked frames", "portable gradient"])
def test_a_callers_data_dependent_shapes_are_right_under_xla(rng, source):
    logits = tf.constant(rng.standard_normal((4, 16, 5)), tf.float32)
    decoder, mask = ctc.keras.CTCDecoder(), ctc.keras.MaskFrames()

    def positive_values(logits):
        if source == "decoder":
            values = decoder(logits)["tokens"]
        elif source == "masked frames":
            values = tf.argmax(mask(logits, tf.fill([4], 12)), -1)
        else:
            loss = ctc.ctc_loss([[1]] * 4, logits, logits_time_major=False, backend="portable")
            (values,) = tf.gradients(loss, logits)
        return tf.boolean_mask(values, values > 0)

    actual, expected = (tf.function(positive_values, jit_compile=x)(logits) for x in (True, False))
    assert len(expected) > 20
    assert_allclose(actual, expected, atol=1e-5, strict=True)


def test_the_package_never_calls_ensure_shape():
    sources = (ROOT / "tf_ctc_ops").rglob("*.py")
    assert [path.name for path in sources if "ensure_shape(" in path.read_text()] == []


@pytest.mark.parametrize("merge_repeated", [False, True])
def test_portable_greedy(rng, merge_repeated):
    batch = awkward_batch(rng)
    decode = functools.partial(ctc.ctc_greedy_decoder, merge_repeated=merge_repeated)
    arguments = np.round(batch.logits), batch.logit_length  # With ties.
    portable = tf.function(functools.partial(decode, backend="portable"))
    ((actual,), scores), ((expected,), expected_scores) = portable(*arguments), decode(*arguments)
    assert rows_of(actual) == rows_of(expected)
    assert_array_equal(actual.dense_shape, expected.dense_shape)
    assert_allclose(scores, expected_scores)
