"""tf_ctc_ops.torch.ctc_loss_from_features, against a Linear layer and PyTorch's own loss."""

import pytest
from helpers import random_batch, run_python

torch = pytest.importorskip("torch")

from tf_ctc_ops.torch import _from_features, ctc_loss_from_features  # noqa: E402

pytestmark = [pytest.mark.needs("torch"), pytest.mark.usefixtures("torch_seed")]


def reference(features, weight, bias, *rest, **options):
    logits = torch.nn.functional.linear(features, weight, bias)
    wide = logits if logits.dtype == torch.float64 else logits.float()
    return torch.nn.functional.ctc_loss(wide.log_softmax(-1), *rest, **options)


@pytest.fixture
def inputs(rng, monkeypatch):
    """The 23 classes make several blocks, and the targets have repeats."""
    monkeypatch.setattr(_from_features, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(_from_features, "_LEAST_BLOCK_CLASSES", 5)
    batch = random_batch(rng, classes=23, blank=3)
    batch.labels[0, 1:3] = batch.labels[0, 5]
    floats = [torch.randn(shape).double() for shape in ((40, 5, 6), (23, 6), (23,))]
    return [*floats, *map(torch.tensor, (batch.labels, batch.logit_length, batch.label_length))]


def results(function, inputs, **options):
    leaves = [None if x is None else x.clone().requires_grad_() for x in inputs[:3]]
    loss = function(*leaves, *inputs[3:], blank=3, **options)
    weights = torch.arange(1, loss.numel() + 1).reshape(loss.shape).to(loss)
    return loss, *torch.autograd.grad(loss, [x for x in leaves if x is not None], weights)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("form", ["plain", "no bias", "concatenated", "too short", "no targets"])
def test_same_as_pytorch(inputs, reduction, form):
    if form == "no bias":
        inputs[2] = None
    elif form == "concatenated":
        inputs[3] = torch.cat([row[:n] for row, n in zip(inputs[3], inputs[5], strict=True)])
    elif form == "too short":
        inputs[4][0] = 3
    elif form == "no targets":
        inputs[3], inputs[5] = inputs[3][0, :0], 0 * inputs[5]
    options = {"reduction": reduction, "zero_infinity": form == "too short"}
    actual, expected = (results(f, inputs, **options) for f in (ctc_loss_from_features, reference))
    torch.testing.assert_close(actual, expected)


def test_padded_frames_and_targets_may_hold_anything(inputs):
    expected = results(reference, inputs)
    inputs[0][torch.arange(40)[:, None] >= inputs[4]] = torch.nan
    inputs[3][torch.arange(9) >= inputs[5][:, None]] = -100
    torch.testing.assert_close(results(ctc_loss_from_features, inputs), expected)


def test_a_frozen_layer(inputs):
    leaf = inputs[0].clone().requires_grad_()
    ctc_loss_from_features(leaf, *inputs[1:], blank=3).backward()
    torch.testing.assert_close(leaf.grad, results(reference, inputs)[1])


def test_autocast_is_as_exact_as_pytorchs_own(inputs):
    exact = results(reference, inputs)
    inputs[:3] = [x.float() for x in inputs[:3]]
    with torch.autocast("cpu", torch.bfloat16):
        ours, theirs = (results(f, inputs) for f in (ctc_loss_from_features, reference))
    for own, other, wanted in zip(ours, theirs, exact, strict=True):
        assert own.dtype == torch.float32
        assert 1e-6 < (own - wanted).norm() < 1.5 * (other - wanted).norm()


def test_bad_input(inputs):
    for wrong, message in (23, "classes 0 to 22"), (3, "is the blank; check blank "):
        inputs[3][0, 0] = wrong
        with pytest.raises(ValueError, match=message):
            results(ctc_loss_from_features, inputs)
    with pytest.raises(ValueError, match=r"\[C, D\], \[C\], not .*\(6, 23\)"):
        ctc_loss_from_features(inputs[0], inputs[1].T, *inputs[2:])


def test_the_logits_are_never_held():
    code = """
import resource, torch
from tf_ctc_ops.torch import ctc_loss_from_features
def step(frames):
    features, layer = torch.randn(frames, 4, 8, requires_grad=True), torch.nn.Linear(8, 50_000)
    rest = torch.ones(4, 1).long(), [frames] * 4, [1] * 4
    ctc_loss_from_features(features, layer.weight, layer.bias, *rest).backward()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
before = step(1)
print(step(500) - before)
"""
    assert int(run_python(code)) < 0.5 * (500 * 4 * 50_000 * 4)
