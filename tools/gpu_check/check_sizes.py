"""Checks the sizes and the contention that the emulator cannot reach, against the CPU's kernels."""

from collections.abc import Callable
from typing import Any

import torch
from shapes import PLATES, SHAPES, Shape

import tf_ctc_ops.torch

RANDOM_BATCHES = 150
REPEATS_UNDER_LOAD = 30
LARGE_SHAPES = (
    Shape("rows in groups", 96, 4000, 900, 700),
    Shape("a row in segments", 1, 60_000, 12_000, 30),
    Shape("many rows", 70_000, 20, 5, 11),
)


def _random_batch(shape: Shape, scale: float = 1) -> list[Any]:
    """Returns logits on the GPU, labels, and lengths of which only the first row's are whole."""
    logits = scale * torch.randn(shape.frames, shape.batch, shape.classes, device="cuda")
    labels = torch.randint(1, shape.classes, [shape.batch, shape.labels])
    lengths = [torch.randint(x // 2, x + 1, [shape.batch]) for x in (shape.frames, shape.labels)]
    lengths[0][0], lengths[1][0] = shape.frames, shape.labels
    return [logits, labels, *lengths]


def _loss_and_gradient(logits: Any, *rest: Any) -> tuple[Any, Any]:
    leaf = logits.detach().requires_grad_()
    options: dict[str, Any] = {"reduction": "none", "zero_infinity": True, "input_kind": "logits"}
    losses = tf_ctc_ops.torch.ctc_loss(leaf, *rest, **options)
    return losses.detach(), torch.autograd.grad(losses.sum(), leaf)[0]


def _compare_with_cpu(shape: Shape, logits: Any, *rest: Any) -> None:
    losses, gradient = _loss_and_gradient(logits, *rest)
    exact_losses, exact_gradient = _loss_and_gradient(logits.cpu().double(), *rest)
    rounding = torch.finfo(logits.dtype).eps

    def name_shape(message: str) -> str:
        return f"{shape}, {logits.dtype}: {message}"

    torch.testing.assert_close(
        losses, exact_losses.to(losses), rtol=max(rounding, 1e-6), atol=1e-5, msg=name_shape
    )
    torch.testing.assert_close(
        gradient.double(), exact_gradient.cuda(), rtol=rounding, atol=2e-5, msg=name_shape
    )


def _compare_alignments(logits: Any, *rest: Any) -> None:
    """Both devices add the same float64 numbers, so their paths are equal."""
    log_probs = logits.transpose(0, 1).log_softmax(-1)
    paths, scores = (x.cpu() for x in tf_ctc_ops.torch.forced_align(log_probs, *rest))
    is_aligned = ~scores.isnan().any(1)
    assert torch.equal(is_aligned, _loss_and_gradient(logits, *rest)[0].cpu() > 0)
    arguments = (x.cpu()[is_aligned] for x in (log_probs, *rest))
    assert torch.equal(paths[is_aligned], tf_ctc_ops.torch.forced_align(*arguments)[0])


def check_random_batches() -> None:
    dtypes = torch.float32, torch.float16, torch.float32, torch.bfloat16, torch.float64
    for number in range(RANDOM_BATCHES):
        # Each size is uniform in its logarithm.
        batch, frames, classes = (int(2 * x ** float(torch.rand([]))) for x in (20, 400, 1500))
        shape = Shape("random", batch, frames, int(frames * torch.rand([]) * 0.7) + 1, classes)
        logits, *rest = _random_batch(shape, scale=(1, 5, 20)[number % 3])
        _compare_with_cpu(shape, logits.to(dtypes[number % len(dtypes)]), *rest)
        if number % 3 == 0:
            _compare_alignments(logits, *rest)


def check_large_batches() -> None:
    for shape in LARGE_SHAPES:
        batch = _random_batch(shape)
        _compare_with_cpu(shape, *batch)
        _compare_alignments(*batch)


def check_64_bit_offsets() -> None:
    """The logits have over 2^31 values, and a row must have the bits that it has alone."""
    logits, *rest = _random_batch(Shape("", 48, 1000, 100, 50_000))
    losses, gradient = _loss_and_gradient(logits, *rest)
    for row in (slice(0, 1), slice(-1, None)):
        alone = _loss_and_gradient(logits[:, row], *(x[row] for x in rest))
        assert torch.equal(alone[0], losses[row]) and torch.equal(alone[1], gradient[:, row])


def check_contention() -> None:
    """Warps wait for each other, which must work while other streams compete for the GPU."""
    square = torch.randn(4096, 4096, device="cuda")
    streams = [torch.cuda.Stream() for _ in range(3)]
    for shape in (*SHAPES, PLATES):
        batch = _random_batch(shape)
        expected = _loss_and_gradient(*batch)
        for _ in range(REPEATS_UNDER_LOAD):
            torch.cuda.synchronize()
            torch.matmul(square, square)
            results = []
            for stream in streams:
                with torch.cuda.stream(stream):
                    results.append(_loss_and_gradient(*batch))
            torch.cuda.synchronize()
            torch.testing.assert_close(results, [expected] * len(streams), rtol=0, atol=0)


CHECKS: dict[str, Callable[[], None]] = {
    "random batches": check_random_batches,
    "large batches": check_large_batches,
    "64-bit offsets": check_64_bit_offsets,
    "contention": check_contention,
}
