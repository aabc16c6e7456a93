"""Checks the arguments that PyTorch's CTC functions share, and words errors with their names."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from tf_ctc_ops._base import native
from tf_ctc_ops.torch import _indices

Lengths: TypeAlias = Tensor | Sequence[int] | int

# The kernels' messages have TensorFlow's names for the arguments.
_NAMES = {
    "blank_index": "blank",
    "label_length": "target_lengths",
    "logit_length": "input_lengths",
    "labels": "targets",
    "label": "target",
    "logits": "log_probs",
}


def reworded(error: Exception) -> Exception:
    return type(error)(re.sub(r"\w+", lambda word: _NAMES.get(word[0], word[0]), str(error)))


def as_lengths(name: str, value: Lengths, frames: Tensor, time_axis: int = 0) -> Tensor:
    """`frames` is `[T, B, ...]`, or with a `time_axis` of 1 `[B, T, ...]`."""
    lengths = value if isinstance(value, Tensor) else torch.tensor(value, device="cpu")
    batch = frames.shape[1 - time_axis]
    # In a trace, a size is a tensor, and only the kernel can check it.
    if isinstance(batch, Tensor):
        return lengths.reshape(-1)
    if lengths.numel() != batch:
        message = f"{name} has {lengths.numel()} values, but the batch has {batch} rows"
        if lengths.numel() == frames.shape[time_axis]:
            layout = "[batch, time, ...]" if time_axis else "[time, batch, ...]"
            message += f". The input must be {layout}; does it need .transpose(0, 1)?"
        raise ValueError(message)
    if batch and lengths.is_floating_point():
        raise TypeError(f"{name} must be integers, not {lengths.dtype}")
    return lengths if lengths.ndim == 1 else lengths.reshape(batch)


def check_reduction(reduction: str) -> None:
    if reduction not in native.REDUCTIONS:
        raise ValueError(f'reduction must be "none", "mean" or "sum", not {reduction!r}')


def padded_targets_and_lengths(
    frames: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives `[B, L]` targets and both lengths, on the device of the `[T, B, ...]` frames."""
    # PyTorch takes floats here too.
    if targets.is_floating_point():
        torch._assert_async((targets == targets.round()).all(), "targets must be whole numbers")
    counts = as_lengths("target_lengths", target_lengths, frames)
    lengths = as_lengths("input_lengths", input_lengths, frames)
    longest = _indices.longest_row(targets, counts) if targets.ndim == 1 else None
    targets, counts, lengths = _indices.beside(frames, targets, counts, lengths)
    if targets.ndim == 1:
        targets, counts = _indices.split_rows(targets, counts, longest, frames.shape[0])
    return targets, counts, lengths
