"""tf_ctc_ops.jax against optax, under JAX's transformations."""

import itertools

import numpy as np
import oracles
import pytest
from helpers import random_batch, run_python
from numpy.testing import assert_allclose, assert_array_equal

optax = pytest.importorskip("optax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

from tf_ctc_ops.jax import _handlers, ctc_loss  # noqa: E402

pytestmark = pytest.mark.needs("optax")
# JAX 0.7 has this only among its experiments.
enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64


@pytest.fixture
def inputs(rng):
    batch = random_batch(rng)
    return [
        batch.logits.transpose(1, 0, 2),
        np.float32(np.arange(len(batch.logits)) >= batch.logit_length[:, None]),
        np.maximum(batch.labels, 0),
        np.float32(np.arange(batch.labels.shape[1]) >= batch.label_length[:, None]),
    ]


def results(function, logits, *rest, **options):
    losses, pull_back = jax.vjp(lambda x: function(x, *rest, **options), logits)
    return losses, *pull_back(jnp.arange(1, len(losses) + 1, dtype=losses.dtype))


def assert_all_close(actual, expected, tolerance):
    for a, b in zip(actual, expected, strict=True):
        assert_allclose(np.float64(a), np.float64(b), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("form", ["plain", "blank last", "padding anywhere"])
def test_same_as_optax(inputs, rng, form):
    inputs[0], options = np.float64(inputs[0]), {}
    if form == "blank last":
        inputs[2], options = inputs[2] - 1, {"blank_id": inputs[0].shape[2] - 1}
    if form == "padding anywhere":
        inputs[1] = rng.permuted(inputs[1], axis=1)
    with enable_x64():
        expected = results(optax.ctc_loss, *inputs, **options)
        assert_all_close(results(ctc_loss, *inputs, **options), expected, 1e-9)
        assert_allclose(jax.jit(lambda *x: ctc_loss(*x, **options))(*inputs), expected[0])


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", 1e-5), ("float16", 4e-3), ("bfloat16", 3e-2)]
)
def test_narrow_types(inputs, dtype, tolerance):
    logits = jnp.asarray(inputs[0], dtype)
    actual = results(ctc_loss, logits, *inputs[1:])
    assert [x.dtype for x in actual] == ["float32", dtype]
    with enable_x64():
        expected = results(optax.ctc_loss, np.float64(logits), *inputs[1:])
    assert_all_close(actual, expected, tolerance)


def test_a_half_type_holds_the_cost_of_a_row_without_an_alignment():
    paddings = np.zeros((1, 2)), np.zeros((1, 3))
    losses = ctc_loss(jnp.zeros((1, 2, 4), "float16"), paddings[0], [[1, 2, 3]], paddings[1])
    assert (losses.dtype, losses[0]) == ("float32", 1e5)


def test_no_copy_of_the_logits_is_set_aside():
    shapes = (32, 400, 1024), (32, 400), (32, 80), (32, 80)
    arrays = list(map(jax.ShapeDtypeStruct, shapes, ("float32", "float32", "int32", "float32")))
    step = jax.jit(jax.value_and_grad(lambda *x: ctc_loss(*x).sum())).lower(*arrays).compile()
    assert step.memory_analysis().temp_size_in_bytes < 4 * arrays[0].size / 2


def test_vmap(inputs):
    stack = np.stack([inputs[0], -inputs[0], 2 * inputs[0]])

    def step(logits):
        return results(ctc_loss, logits, *inputs[1:])

    expected = [np.stack(x) for x in zip(*map(step, stack), strict=True)]
    assert_all_close(jax.jit(jax.vmap(step))(stack), expected, 0)
    assert_all_close([x[0] for x in jax.vmap(jax.vmap(step))(stack[None])], expected, 0)
    one_by_one = jax.vmap(lambda *row: ctc_loss(*(x[None] for x in row))[0])
    assert_all_close(results(one_by_one, *inputs), step(inputs[0]), 0)


def test_rows_without_an_alignment_and_bad_rows():
    logits, paddings = jnp.zeros((3, 2, 4)), np.zeros((3, 2))
    labels = np.array([[1, 1], [1, 2], [1, 2]])
    losses, gradient = results(ctc_loss, logits, paddings, labels, [[0, 0], [1, 0], [0, 0]])
    assert_allclose(losses, [1e5, np.nan, np.log(16)], rtol=1e-6)
    assert not gradient[0].any()
    with pytest.raises(jax.errors.JaxRuntimeError, match="row 0 at position 0 is 4"):
        ctc_loss(logits, paddings, labels + 3, paddings).block_until_ready()
    with pytest.raises(ValueError, match=r"shapes must be .* \(2, 2\)"):
        ctc_loss(logits, paddings[:2], labels, paddings)


def test_a_device_without_kernels_goes_through_the_cpu(inputs, monkeypatch):
    expected = results(ctc_loss, *inputs)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *x, default, **_: default(*x))
    _handlers.loss_function.cache_clear()
    try:
        assert "pure_callback" in str(jax.make_jaxpr(ctc_loss)(*inputs))
        for actual, wanted in zip(results(ctc_loss, *inputs), expected, strict=True):
            assert_array_equal(actual, wanted)
    finally:
        _handlers.loss_function.cache_clear()


def test_a_sharded_batch_is_not_gathered():
    code = """
import sys
sys.modules["tensorflow"] = None
import jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from tf_ctc_ops.jax import ctc_loss
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
rng = np.random.default_rng(0)
labels = rng.integers(1, 6, (8, 3))
inputs = rng.normal(size=(8, 12, 6)), np.zeros((8, 12)), labels, np.zeros((8, 3))

def step(logits, *rest):
    return jax.grad(lambda x: ctc_loss(x, *rest).sum())(logits)

for kind in (AxisType.Auto, AxisType.Explicit):
    mesh = jax.make_mesh((2, 2), ("rows", "other"), (kind, kind))
    rows = NamedSharding(mesh, P("rows"))
    sharded = jax.device_put(inputs, rows)
    by_hand = jax.shard_map(step, mesh=mesh, in_specs=P("rows"), out_specs=P("rows"))
    for function in map(jax.jit, (step, by_hand)):
        text = function.lower(*sharded).compile().as_text()
        assert "all-gather" not in text and "all-reduce" not in text and "f32[8,12,6]" not in text
        assert function(*sharded).sharding.is_equivalent_to(rows, 3)
        np.testing.assert_array_equal(function(*sharded), step(*inputs))
    by_class = jax.device_put(inputs[0], NamedSharding(mesh, P("rows", None, "other")))
    np.testing.assert_array_equal(jax.jit(step)(by_class, *sharded[1:]), step(*inputs))
print("torch" in sys.modules)
"""
    assert run_python(code).split() == ["False"]


def test_pmap(inputs):
    stacked = [x[None] for x in inputs]
    assert_array_equal(jax.pmap(ctc_loss)(*stacked)[0], ctc_loss(*inputs))
    gradient = jax.grad(lambda *x: ctc_loss(*x).sum())
    assert_array_equal(jax.pmap(gradient)(*stacked)[0], gradient(*inputs))


def test_the_delay_penalty_weighs_each_path_by_when_its_labels_start():
    logits = jax.random.normal(jax.random.key(0), (1, 4, 3))

    def by_enumeration(logits):
        log_probs = jax.nn.log_softmax(logits[0])
        weights = [
            log_probs[np.arange(4), path].sum() + 0.3 * (2 - path.index(1))
            for path in itertools.product([0, 1], repeat=4)
            if oracles.collapse(path, 0) == (1,)
        ]
        return -jax.nn.logsumexp(jnp.stack(weights))[None]

    actual = results(ctc_loss, logits, np.zeros((1, 4)), [[1]], [[0]], delay_penalty=0.3)
    assert_all_close(actual, results(by_enumeration, logits), 1e-5)


def test_masks_in_the_place_of_paddings_and_swapped_axes_are_named(inputs):
    logits, frame_paddings, labels, label_paddings = inputs
    with pytest.warns(UserWarning, match="label_paddings has padding before a label.*inverted"):
        ctc_loss(logits, frame_paddings, labels, 1 - label_paddings)
    with pytest.warns(UserWarning, match="logit_paddings marks every frame.*inverted"):
        ctc_loss(logits, np.ones_like(frame_paddings), labels, np.ones_like(label_paddings))
    with pytest.raises(ValueError, match="look time-major"):
        ctc_loss(logits.transpose(1, 0, 2), *inputs[1:])
    with pytest.raises(ValueError, match="blank_id 7 is out of range"):
        ctc_loss(*inputs, blank_id=7)


def test_an_inverted_mask_is_named_under_jit_too():
    code = """
import os, jax, numpy as np
from tf_ctc_ops.jax import ctc_loss
os.dup2(1, 2)
print(jax.jit(ctc_loss)(np.zeros((1, 4, 3)), np.ones((1, 4)), np.array([[1]]), np.zeros((1, 1))))
"""
    assert "no mask is inverted" in run_python(code)
