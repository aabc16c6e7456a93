"""Translates the arguments of `torchaudio.functional.forced_align` for our kernels."""

import math

import torch
from torch import Tensor

from tf_ctc_ops.torch import _arguments, _indices, _kernels
from tf_ctc_ops.torch._arguments import Lengths


def _explain_missing_paths(
    log_prob: Tensor, targets: Tensor, counts: Tensor, lengths: Tensor
) -> None:
    for row, value in enumerate(log_prob.tolist()):
        if math.isfinite(value):
            continue
        own = targets[row, : counts[row]]
        needed = len(own) + int((own[1:] == own[:-1]).sum())
        if needed > lengths[row]:
            raise RuntimeError(
                f"targets length is too long for CTC: the {len(own)} targets of row {row} need "
                f"{needed} frames, counting a blank between repeats, but it has {lengths[row]}"
            )
        cause = "has a NaN or +inf" if math.isnan(value) else "gives every path -inf"
        raise RuntimeError(f"row {row} has no alignment, because log_probs {cause}")


@torch._disable_dynamo
def forced_align(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths | None = None,
    target_lengths: Lengths | None = None,
    blank: int = 0,
) -> tuple[Tensor, Tensor]:
    """Finds each row's likeliest path, in place of `torchaudio.functional.forced_align`.

    It takes any batch size. Of equally likely paths, it gives the one whose labels start and end as
    early as they can.

    Args:
        log_probs: `[B, T, C]`, in any of the four float types. They are taken as given.
        targets: `[B, L]` integers.
        input_lengths, target_lengths: `[B]` integers. By default, each row is whole.
        blank: the blank's class.

    Returns:
        The class of each frame, in the dtype of `targets`, and its value in `log_probs`. Both are
        `[B, T]`, and padded frames get the blank and 0. On a GPU, which is never waited for, a row
        with bad input or no alignment gets -1 and NaN.

    Raises:
        ValueError, TypeError: for a bad shape or dtype, and on a CPU for a bad target or length.
        RuntimeError: on a CPU, for a row without an alignment.
    """
    if log_probs.ndim != 3 or targets.ndim != 2 or len(targets) != len(log_probs):
        raise ValueError(
            "log_probs must be [batch, time, classes] and targets [batch, labels], but their "
            f"shapes are {tuple(log_probs.shape)} and {tuple(targets.shape)}"
        )
    if targets.is_floating_point():
        raise TypeError(f"targets must be integers, not {targets.dtype}")
    (batch, frames, classes), width = log_probs.shape, targets.shape[1]
    lengths, counts = (
        _arguments.as_lengths(name, torch.full([batch], size) if x is None else x, log_probs, 1)
        for name, x, size in (
            ("input_lengths", input_lengths, frames),
            ("target_lengths", target_lengths, width),
        )
    )
    labels, counts, lengths = _indices.beside(log_probs, targets, counts, lengths)
    options = False, blank, "log_probs", "inf", False, 0.0
    try:
        path, log_prob = _kernels.Call(log_probs, labels, counts, lengths, options).align()
    except (TypeError, ValueError) as error:
        raise _arguments.reworded(error) from None
    is_padding = path < 0
    path = path.masked_fill(is_padding, blank % classes).long()
    scores = log_probs.detach().gather(2, path.unsqueeze(2)).squeeze(2).masked_fill_(is_padding, 0)
    if log_prob.is_cpu:
        _explain_missing_paths(log_prob, labels, counts, lengths)
    else:
        has_no_path = ~log_prob.isfinite().unsqueeze(1)
        path.masked_fill_(has_no_path, -1)
        scores.masked_fill_(has_no_path, math.nan)
    return path.to(targets.dtype), scores
