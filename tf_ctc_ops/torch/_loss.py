"""Translates the arguments of `torch.nn.functional.ctc_loss` for our operators."""

from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from tf_ctc_ops._base import arguments, native
from tf_ctc_ops.torch import _autograd, _indices

Lengths: TypeAlias = Tensor | Sequence[int] | int


def _as_lengths(name: str, value: Lengths, batch: int) -> Tensor:
    lengths = value if isinstance(value, Tensor) else torch.tensor(value, device="cpu")
    # In a trace, a size is a tensor, and only the kernel can check it.
    if isinstance(batch, Tensor):
        return lengths.reshape(-1)
    if lengths.numel() != batch:
        raise ValueError(f"{name} has {lengths.numel()} values, but the batch has {batch} rows")
    if batch and lengths.is_floating_point():
        raise TypeError(f"{name} must be integers, not {lengths.dtype}")
    return lengths if lengths.ndim == 1 else lengths.reshape(batch)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    input_kind: str = "log_probs",
) -> Tensor:
    """Computes the CTC loss, in place of `torch.nn.functional.ctc_loss`.

    The gradient is the true derivative by `log_probs`. PyTorch's also has the term of a
    log-softmax, so the two agree on whatever comes before that function. A row without an
    alignment has a gradient of 0, where PyTorch's is NaN.

    Args:
        log_probs: `[T, B, C]`, or `[T, C]` for one row, in any of the four float types.
        targets: `[B, L]`, or the rows end to end.
        input_lengths, target_lengths: `[B]` integers.
        blank: the blank's class.
        reduction: `"none"`, `"sum"`, or the `"mean"` of each loss over its target length.
        zero_infinity: whether a row without an alignment costs 0.
        input_kind: `"logits"` includes the log-softmax, which is faster than a separate one.

    Returns:
        The loss in the dtype of `log_probs`, or under autocast in at least float32. On a GPU, a row
        with a bad target or length is NaN.

    Raises:
        ValueError, TypeError: for a bad shape, dtype or option, and on a CPU for bad values.
    """
    arguments.check_choice("input_kind", input_kind, arguments.INPUT_KINDS)
    if reduction not in native.REDUCTIONS:
        raise ValueError(f'reduction must be "none", "mean" or "sum", not {reduction!r}')
    if log_probs.ndim not in (2, 3) or targets.ndim not in (1, 2):
        raise ValueError(
            "log_probs must have rank 2 or 3 and targets rank 1 or 2, but their shapes are "
            f"{tuple(log_probs.shape)} and {tuple(targets.shape)}"
        )
    # PyTorch takes floats here too.
    if targets.is_floating_point():
        torch._assert_async((targets == targets.round()).all(), "targets must be whole numbers")
    logits = log_probs if log_probs.ndim == 3 else log_probs[:, None]
    frames, batch, _ = logits.shape
    counts = _as_lengths("target_lengths", target_lengths, batch)
    logit_length = _as_lengths("input_lengths", input_lengths, batch)
    longest = _indices.longest_row(targets, counts) if targets.ndim == 1 else None
    targets, counts, logit_length = _indices.beside(logits, targets, counts, logit_length)
    if targets.ndim == 1:
        targets, counts = _indices.split_rows(targets, counts, longest, frames)
    losses = _autograd.loss(
        logits,
        targets,
        counts,
        logit_length,
        time_major=True,
        blank_index=blank,
        input_kind=input_kind,
        on_infeasible="zero" if zero_infinity else "inf",
        reduction="sum" if reduction == "none" and log_probs.ndim == 2 else reduction,
    )
    if losses.dtype is logits.dtype:
        return losses
    is_autocast = not logits.is_meta and torch.is_autocast_enabled(logits.device.type)
    return losses if is_autocast else losses.to(logits.dtype)
