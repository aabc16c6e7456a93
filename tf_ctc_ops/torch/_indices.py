"""Prepares labels and lengths for the kernels, without ever waiting for a GPU's stream."""

from typing import Any

import torch
from torch import Tensor

from tf_ctc_ops.torch import _autograd

_INCONSISTENT = "target_lengths must not be negative, and must add up to the number of targets"


def beside(logits: Tensor, *indices: Any) -> list[Any]:
    """Returns each tensor as int64 on the logits' device. A None stays None.

    Those on the host go up together, in one copy from pinned memory. That copy does not block, and
    a CUDA graph can record it.
    """
    tensors = [x if x is None or x.dtype is torch.int64 else x.long() for x in indices]
    on_host = [] if logits.is_cpu else [x for x in tensors if x is not None and x.is_cpu]
    if not on_host:
        return tensors
    packed = torch.cat([x.reshape(-1) for x in on_host])
    if logits.is_cuda and _autograd.is_plain(packed):
        packed = packed.pin_memory()
    uploaded = packed.to(logits.device, non_blocking=True)
    parts = iter(uploaded.split_with_sizes([x.numel() for x in on_host]))
    return [x if x is None or not x.is_cpu else next(parts).view(x.shape) for x in tensors]


def longest_row(targets: Tensor, lengths: Tensor) -> int | None:
    """Checks the lengths of concatenated targets. It is None if they cannot be read at once."""
    if not lengths.is_cpu or _autograd.is_recording():
        return None
    counts = lengths.tolist()
    if sum(counts) != len(targets) or min(counts, default=0) < 0:
        raise ValueError(f"{_INCONSISTENT}, {len(targets)}")
    return int(max(counts, default=0))


def split_rows(
    targets: Tensor, lengths: Tensor, longest: int | None, frames: int
) -> tuple[Tensor, Tensor]:
    """Pads concatenated targets, and returns them with their lengths."""
    total, ends = targets.shape[0], lengths.cumsum(0)
    starts = ends - lengths
    if longest is None:
        # A row that this width cuts has no alignment anyway.
        columns = torch.arange(frames + 1, device=targets.device)[:total]
        is_consistent = (lengths.sum() == total) & (lengths >= 0).all()
        if lengths.is_cpu:
            torch._assert_async(is_consistent, _INCONSISTENT)
        # The kernels refuse a negative length, which on a GPU makes the row NaN.
        lengths = torch.where(is_consistent, lengths.clamp(max=frames + 1), -1)
    else:
        columns = torch.arange(longest, device=targets.device)
    return targets[(starts[:, None] + columns).clamp(0, total - 1)], lengths
