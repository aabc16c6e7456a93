"""tf_ctc_ops.torch against PyTorch's own loss."""

import itertools
import os

import numpy as np
import oracles
import pytest
from helpers import loss_and_gradient, random_batch, run_python

torch = pytest.importorskip("torch")

from tf_ctc_ops.torch import _operators, ctc_loss  # noqa: E402

pytestmark = [pytest.mark.needs("torch"), pytest.mark.usefixtures("torch_seed")]

reference = torch.nn.functional.ctc_loss
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture(params=DEVICES)
def inputs(request, rng):
    batch = random_batch(rng)
    logits = torch.tensor(batch.logits, dtype=torch.float64, device=request.param)
    labels = torch.tensor(batch.labels, device=request.param).long()
    return logits, labels, torch.tensor(batch.logit_length), torch.tensor(batch.label_length)


def concatenated(labels, lengths):
    return torch.cat([row[:n] for row, n in zip(labels, lengths, strict=True)])


def results(function, logits, *arguments, **options):
    leaf = logits.clone().requires_grad_()
    loss = function(leaf.log_softmax(-1), *arguments, **options)
    weights = torch.arange(1, loss.numel() + 1).reshape(loss.shape).to(loss)
    return loss, *torch.autograd.grad(loss, leaf, weights)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("form", ["padded", "concatenated", "tuples", "one row", "blank last"])
def test_same_as_pytorch(inputs, reduction, form):
    logits, labels, frames, counts = inputs
    arguments = {
        "padded": inputs,
        "concatenated": (logits, concatenated(labels, counts).int(), frames, counts),
        "tuples": (logits, labels, tuple(frames.tolist()), tuple(counts.tolist())),
        "one row": (logits[:, 0], labels[0, : counts[0]], frames[0], counts[0]),
        "blank last": (logits, (labels - 1).clamp(min=0), frames, counts, logits.shape[2] - 1),
    }[form]
    actual, expected = (results(f, *arguments, reduction=reduction) for f in (ctc_loss, reference))
    torch.testing.assert_close(actual, expected)


def test_same_bits_as_the_tensorflow_op(rng, simd_target):
    tf = pytest.importorskip("tensorflow")
    batch = random_batch(rng, classes=300)
    logits = torch.tensor(batch.logits, requires_grad=True)
    rest = map(torch.tensor, (batch.labels, batch.logit_length, batch.label_length))
    ctc_loss(logits, *rest, reduction="sum", input_kind="logits").backward()
    with tf.device("CPU:0"):
        np.testing.assert_array_equal(logits.grad, loss_and_gradient(**batch.arguments())[1])


def test_values_that_are_not_normalised_are_taken_as_given(inputs):
    torch.testing.assert_close(ctc_loss(*inputs), reference(*inputs))
    expected = reference(inputs[0].log_softmax(-1), *inputs[1:])
    torch.testing.assert_close(ctc_loss(*inputs, input_kind="logits"), expected)


@pytest.mark.parametrize("shift", [-100, 0, 20])
def test_raw_logits_get_pytorchs_gradient(inputs, shift):
    """That gradient is not their true derivative, but it is what lets such a script train."""
    leaf = (inputs[0] + shift).requires_grad_()
    ours, theirs = (torch.autograd.grad(f(leaf, *inputs[1:]), leaf) for f in (ctc_loss, reference))
    torch.testing.assert_close(ours, theirs)
    compiled = torch.compile(ctc_loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(torch.autograd.grad(compiled(leaf, *inputs[1:]), leaf), theirs)


def test_a_script_that_passes_raw_logits_still_trains():
    logits = torch.zeros(12, 1, 5, requires_grad=True)
    optimizer = torch.optim.Adam([logits], 0.1)
    for _ in range(200):
        optimizer.zero_grad()
        (loss := ctc_loss(logits, torch.tensor([[1, 2, 3]]), [12], [3])).backward()
        optimizer.step()
    path = logits.argmax(-1).flatten().unique_consecutive()
    assert abs(loss) < 0.5 and path[path != 0].tolist() == [1, 2, 3]


def test_the_delay_penalty_weighs_each_path_by_when_its_labels_start():
    log_probs = torch.randn(4, 3, dtype=torch.float64).log_softmax(-1).requires_grad_()
    weights = [
        log_probs[range(4), path].sum() + 0.3 * (2 - path.index(1))
        for path in itertools.product([0, 1], repeat=4)
        if oracles.collapse(path, 0) == (1,)
    ]
    expected = -torch.stack(weights).logsumexp(0)
    loss = ctc_loss(log_probs, torch.tensor([1]), 4, 1, input_kind="log_probs", delay_penalty=0.3)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, log_probs) for x in (loss, expected)))


def test_too_few_frames_are_explained():
    code = """
import os, torch
from tf_ctc_ops.torch import ctc_loss
os.dup2(1, 2)
for _ in range(2):
    ctc_loss(torch.zeros(2, 1, 3), torch.tensor([[1, 1]]), [2], [2])
"""
    message = run_python(code)
    assert message.count("These labels need 3 frames, but the row has 2") == 1
    assert "on_infeasible" not in message


def test_rows_without_an_alignment(inputs):
    inputs[2][0], inputs[3][0] = 1, 3
    actual, expected = (results(f, *inputs, zero_infinity=True) for f in (ctc_loss, reference))
    torch.testing.assert_close(actual, expected)
    losses, gradient = results(ctc_loss, *inputs, reduction="none")
    assert losses[0] == np.inf
    assert not gradient[:, 0].any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("layout", ["time-major", "transposed", "strided"])
def test_types_and_layouts(inputs, dtype, layout):
    logits = inputs[0].to(dtype)
    exact_loss, exact_gradient = results(reference, logits.double(), *inputs[1:])
    if layout == "transposed":
        logits = logits.transpose(0, 1).contiguous().transpose(0, 1)
    elif layout == "strided":
        logits = logits.repeat_interleave(2, -1)[..., ::2]
    loss = ctc_loss(logits.requires_grad_(), *inputs[1:], input_kind="logits")
    (gradient,) = torch.autograd.grad(loss, logits)
    torch.testing.assert_close((loss, gradient), (exact_loss.to(dtype), exact_gradient.to(dtype)))
    # The gradient has the layout that the kernel read.
    assert (gradient.stride() == logits.stride()) == (layout != "strided")


def test_autocast_gives_float32_from_half_logits(inputs):
    logits = inputs[0].bfloat16()
    with torch.autocast(logits.device.type, torch.bfloat16):
        loss = ctc_loss(logits, *inputs[1:])
    torch.testing.assert_close(loss, reference(logits.float(), *inputs[1:]))


@pytest.mark.parametrize("input_kind", ["log_probs", "logits", "probs"])
def test_gradcheck(inputs, input_kind):
    logits = inputs[0][:6, :2].softmax(-1).requires_grad_()
    labels = torch.tensor([[1, 1, 2], [3, 0, 0]])

    def loss(x):
        return ctc_loss(x, labels, [6, 4], [3, 1], reduction="none", input_kind=input_kind)

    assert torch.autograd.gradcheck(loss, logits)


@pytest.mark.parametrize("frames", [40, 8000])
@pytest.mark.parametrize("for_gradient", [False, True])
def test_opcheck(inputs, for_gradient, frames):
    """With many frames, the outputs are on recycled pages."""
    logits = torch.nn.functional.pad(inputs[0], (0, 0, 0, 0, 0, frames - 40))
    lattice, options = (inputs[1], inputs[3], inputs[2]), (True, 0, "logits", "zero", False, 0.0)
    leaf = logits.clone().requires_grad_()
    torch.library.opcheck(_operators.loss, (leaf, *lattice, *options, for_gradient))
    outputs = _operators.loss(logits, *lattice, *options, True)
    torch.library.opcheck(_operators.gradient, (logits, *lattice, *outputs, *options))


@pytest.mark.parametrize("is_padded", [False, True])
def test_compiles_to_one_graph(inputs, is_padded):
    logits, labels, frames, counts = inputs
    compiled = torch.compile(ctc_loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows in (5, 3):
        targets = labels[:rows] if is_padded else concatenated(labels[:rows], counts[:rows])
        arguments = logits[:, :rows], targets, frames[:rows], counts[:rows]
        torch.testing.assert_close(results(compiled, *arguments), results(reference, *arguments))


def test_recycled_gradients_do_not_share_memory():
    leaves = [torch.randn(300, 2, 500, requires_grad=True) for _ in range(3)]
    arguments = torch.ones(2, 1).long(), [300, 300], [1, 1]
    for leaf in leaves:
        ctc_loss(leaf, *arguments, input_kind="logits").backward()
    for leaf in leaves:
        expected = results(reference, leaf.detach().double(), *arguments)[1]
        torch.testing.assert_close(leaf.grad, expected.float())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"targets": torch.tensor([[1], [9]])}, r"the target in row 1 at position 0 is 9"),
        ({"targets": torch.tensor([1, 2, 3])}, "must add up"),
        ({"targets": torch.tensor([[1]])}, r"targets must have shape \(2, 1\)"),
        ({"targets": torch.tensor([[1.5], [2]])}, "must be whole numbers"),
        ({"input_lengths": [3, 4]}, "input_lengths of row 1 is 4"),
        ({"target_lengths": [1, 2]}, "target_lengths of row 1 is 2.*columns in targets"),
        ({"log_probs": torch.zeros(2, 3, 4)}, r"\[time, batch, ...\]; does it need .transpose"),
        ({"delay_penalty": -1}, "delay_penalty is -1"),
        ({"input_lengths": [3]}, "input_lengths has 1 values"),
        ({"target_lengths": [1.0, 1.0]}, "must be integers"),
        ({"log_probs": torch.zeros(3, 2, 4).int()}, "log_probs must be floats"),
        ({"blank": 4}, "blank 4 is out of range"),
        ({"reduction": "max"}, "reduction must be"),
        ({"input_kind": "scores"}, "input_kind must be one of 'logits', 'log_probs', 'probs'"),
    ],
)
def test_bad_input(change, message):
    arguments = {"log_probs": torch.zeros(3, 2, 4), "targets": torch.tensor([[1], [2]])}
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        ctc_loss(**arguments | {"input_lengths": [3, 3], "target_lengths": [1, 1]} | change)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_bound_openmp_threads_leave_the_loss_its_cores():
    code = """
import os, sys, time
sys.modules["tensorflow"] = None
import torch
from tf_ctc_ops.torch import ctc_loss
torch.set_num_threads(2)
logits = torch.randn(800, 16, 32).clone()
before = set(os.listdir("/proc/self/task"))
for _ in range(3):
    ctc_loss(logits, torch.ones(16, 100).long(), [800] * 16, [100] * 16)
new = set(os.listdir("/proc/self/task")) - before
# A helper leaves its creator's core when it first runs, which on a busy machine may be later.
for _ in range(100):
    if (cores := max(len(os.sched_getaffinity(int(x))) for x in new)) > 1:
        break
    time.sleep(0.1)
print(len(os.sched_getaffinity(0)), cores)
"""
    own, helpers = map(int, run_python(code, env=os.environ | {"OMP_PROC_BIND": "close"}).split())
    assert own < helpers == len(os.sched_getaffinity(0))


@pytest.mark.needs("transformers")
def test_it_replaces_the_loss_of_wav2vec2(monkeypatch):
    import transformers

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.Wav2Vec2Config(vocab_size=8, conv_dim=[8] * 7, **sizes)
    model = transformers.Wav2Vec2ForCTC(config).eval()
    samples, labels = torch.randn(2, 8000), torch.tensor([[1, 2, 2], [3, -100, -100]])

    def step():
        loss = model(samples, labels=labels).loss
        return loss, *torch.autograd.grad(loss, model.lm_head.weight)

    expected = step()
    monkeypatch.setattr(torch.nn.functional, "ctc_loss", ctc_loss)
    actual = step()
    assert "EagerLoss" in actual[0].grad_fn.name()
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_without_tensorflow():
    code = """
import sys
sys.modules["tensorflow"] = None
import torch, tf_ctc_ops.torch
print(float(tf_ctc_ops.torch.ctc_loss(torch.zeros(2, 3), torch.tensor([1]), 2, 1)))
print("jax" in sys.modules)
try:
    tf_ctc_ops.Decoder
except ImportError as error:
    print(error)
"""
    loss, has_jax, message = run_python(code).splitlines()
    assert (float(loss), has_jax) == (pytest.approx(-np.log(3)), "False")
    assert "needs TensorFlow" in message
