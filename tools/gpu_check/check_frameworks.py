"""Checks the PyTorch and JAX functions in the ways that training programs use a GPU."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from shapes import Shape

import tf_ctc_ops.jax
import tf_ctc_ops.numpy
import tf_ctc_ops.torch
from tf_ctc_ops._base import native
from tf_ctc_ops.jax import _handlers
from tf_ctc_ops.torch import _kernels

SHAPE = Shape("", 4, 50, 9, 300)
LENGTHS = torch.tensor([50, 41, 30, 22]), torch.tensor([9, 0, 5, 7])
# About a tenth of a second, which is far longer than the host needs to queue the loss.
DELAY_CYCLES = 200_000_000


def _inputs(device: str) -> tuple[Any, Any]:
    """The labels are on the host, and the time-major logits on the device."""
    labels, logits = SHAPE.make_inputs()
    return torch.tensor(labels), torch.tensor(logits, device=device)


def _ours(logits: Any, *rest: Any) -> tuple[Any, Any]:
    leaf = logits.detach().requires_grad_()
    loss = tf_ctc_ops.torch.ctc_loss(leaf, *rest, input_kind="logits")
    return loss.detach(), torch.autograd.grad(loss, leaf)[0]


def _compare(results: tuple[Any, Any], logits: Any, labels: Any) -> None:
    """Raises unless a mean loss and its gradient are right to the precision of the logits."""
    leaf = logits.detach().cpu().double().requires_grad_()
    loss = torch.nn.functional.ctc_loss(leaf.log_softmax(-1), labels, *LENGTHS)
    tolerance = max(2 * torch.finfo(logits.dtype).eps, 1e-5)
    for actual, exact in zip(results, (loss, *torch.autograd.grad(loss, leaf)), strict=True):
        torch.testing.assert_close(actual.cpu().double(), exact, rtol=tolerance, atol=1e-6)


def _jax_mean(logits: Any, frame_paddings: Any, labels: Any, label_paddings: Any) -> Any:
    losses = tf_ctc_ops.jax.ctc_loss(logits, frame_paddings, labels, label_paddings)
    return (losses / jnp.maximum((1 - label_paddings).sum(1), 1)).mean()


def check_half_types(device: str) -> None:
    """JAX also gets its padding first, which the kernels must read around."""
    labels, logits = _inputs(device)
    frame_paddings, label_paddings = (
        (np.arange(size) >= lengths.numpy()[:, None]).astype(np.float32)
        for size, lengths in zip((SHAPE.frames, SHAPE.labels), LENGTHS, strict=True)
    )
    rows, shifts = np.arange(SHAPE.batch)[:, None], LENGTHS[0].numpy()[:, None]
    order = (np.arange(SHAPE.frames) + shifts) % SHAPE.frames
    for name in ("float16", "bfloat16"):
        narrow = logits.to(getattr(torch, name))
        _compare(_ours(narrow, labels, *LENGTHS), narrow, labels)
        moved = narrow.float().cpu().numpy().transpose(1, 0, 2)[rows, order]
        loss, gradient = jax.jit(jax.value_and_grad(_jax_mean))(
            jnp.asarray(moved, name), frame_paddings[rows, order], labels.numpy(), label_paddings
        )
        restored = np.array(gradient, np.float32)[rows, np.argsort(order)].transpose(1, 0, 2)
        _compare((torch.tensor(float(loss)), torch.tensor(restored)), narrow, labels)


def check_alignment(device: str) -> None:
    """The NumPy side always aligns on the CPU. The last row has too few frames."""
    labels, logits = _inputs(device)
    log_probs, frames = logits.transpose(0, 1).log_softmax(-1), [*LENGTHS[0][:-1].tolist(), 3]
    rows = [row[:count] for row, count in zip(labels, LENGTHS[1], strict=True)]
    expected = tf_ctc_ops.numpy.forced_align(log_probs, rows, frames, input_kind="log_probs")
    # On the emulator the tensors are the CPU's, where a row without an alignment raises.
    count = len(rows) - (device == "cpu")
    arguments = (x[:count] for x in (log_probs, labels, frames, LENGTHS[1]))
    paths, scores = tf_ctc_ops.torch.forced_align(*arguments)
    for path, own_scores, wanted in zip(paths, scores, expected, strict=False):
        assert path[: len(wanted.path)].tolist() == wanted.path.tolist()
        total = wanted.log_prob if np.isfinite(wanted.log_prob) else np.nan
        np.testing.assert_allclose(float(own_scores.sum()), total, rtol=1e-5)


def check_other_losses(device: str) -> None:
    """These are the default kind of input, and the loss from features."""
    labels, logits = _inputs(device)
    leaf = logits.detach().requires_grad_()
    weight = torch.eye(SHAPE.classes, device=device)
    for loss in (
        tf_ctc_ops.torch.ctc_loss(leaf.log_softmax(-1), labels, *LENGTHS),
        tf_ctc_ops.torch.ctc_loss_from_features(leaf, weight, None, labels, *LENGTHS),
    ):
        _compare((loss.detach(), torch.autograd.grad(loss, leaf)[0]), logits, labels)


def check_error_counts(device: str) -> None:
    """Keras's metrics call these. The logits spell "ab b" and "ba", for "ab a b" and "a"."""
    logits = np.eye(4, dtype=np.float32)[[[1, 1, 2, 3, 0, 2], [2, 0, 1, 3, 2, 2]]]
    labels = np.array([[1, 2, 3, 1, 3, 2], [1, 0, -1, -1, -1, -1]], np.int32)
    arrays = logits, labels, np.array([6, 3], np.int32)
    tensors = [torch.tensor(x, device=device) for x in arrays]
    options = False, 0, "logits", "inf", False, 0
    spellings = native.pack([b"", b"a", b"b", b" "])
    for unit, expected in (("character", [[2, 1], [6, 1]]), ("word", [[1, 1], [3, 1]])):
        call = _kernels.Call(tensors[0], tensors[1], None, tensors[2], options)
        assert [x.tolist() for x in call.count_errors(unit, spellings)] == expected
        assert [
            x.tolist() for x in _handlers.error_counter(0, unit, spellings)(*arrays)
        ] == expected


def check_jax_memory(_device: str) -> None:
    shapes = (32, 400, 1024), (32, 400), (32, 80), (32, 80)
    arrays = list(map(jax.ShapeDtypeStruct, shapes, ("float32", "float32", "int32", "float32")))
    compiled = jax.jit(jax.value_and_grad(_jax_mean)).lower(*arrays).compile()
    spare, logits = compiled.memory_analysis().temp_size_in_bytes, 4 * arrays[0].size
    assert spare < logits / 2, f"{spare:,} temporary bytes, for logits of {logits:,}"


def check_side_stream(device: str) -> None:
    """A kernel on any other stream would read the logits before they are written."""
    labels, logits = _inputs(device)
    flat = torch.cat([row[:count] for row, count in zip(labels, LENGTHS[1], strict=True)])
    on_device = [x.to(device) for x in (flat, *LENGTHS)]
    for rest in ((labels, *LENGTHS), (flat, *LENGTHS), on_device):
        _ours(logits, *rest)
        late = torch.full_like(logits, torch.nan)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            torch.cuda._sleep(DELAY_CYCLES)
            torch.cuda.set_sync_debug_mode("error")
            results = _ours(late.copy_(logits), *rest)
            torch.cuda.set_sync_debug_mode("default")
        stream.synchronize()
        _compare(results, logits, labels)


def check_graph_capture(device: str) -> None:
    labels, logits = _inputs(device)
    for place in ("cpu", device):
        rest = [x.to(place) for x in (labels, *LENGTHS)]
        _ours(logits, *rest)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            results = _ours(logits, *rest)
        for _ in range(2):
            logits.normal_()
            graph.replay()
            _compare(results, logits, labels)


CHECKS: dict[str, Callable[[str], None]] = {
    "16-bit input": check_half_types,
    "alignment": check_alignment,
    "other losses": check_other_losses,
    "error counts": check_error_counts,
    "JAX's memory": check_jax_memory,
    "a side stream": check_side_stream,
    "graph capture": check_graph_capture,
}
