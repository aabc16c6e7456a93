"""The Keras classes' kernels on PyTorch."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from tf_ctc_ops._tensorflow.loss.options import LossOptions
from tf_ctc_ops.keras._backend import _arrays
from tf_ctc_ops.torch import _autograd, _indices, _kernels

as_frames = _arrays.as_frames


def keras_mask(frames: Any) -> Any:
    return getattr(frames, "_keras_mask", None)


def require(good: Any, *message: Any) -> AbstractContextManager[None]:
    """Values on a GPU are not checked, since that would wait for its stream."""
    is_known = not torch.compiler.is_compiling() and getattr(good, "is_cpu", False)
    return _arrays.raise_unless(good, message, is_known)


def as_integers(name: str, value: Any) -> Tensor:
    return _arrays.as_integers(name, value, require)


def padded_labels(name: str, labels: Any, logits: Tensor) -> Tensor:
    return _arrays.check_rows(name, as_integers(name, labels), logits)


def row_losses(
    labels: Any,
    logits: Tensor,
    label_length: Tensor | None,
    logit_length: Tensor,
    *,
    blank_index: int,
    input_kind: str,
    backend: str,
    options: LossOptions,
) -> tuple[Tensor, Tensor, Tensor | None]:
    labels = padded_labels("labels", labels, logits)
    losses = _autograd.loss(
        logits,
        *_indices.beside(logits, labels, label_length, logit_length),
        time_major=False,
        blank_index=blank_index,
        input_kind=input_kind,
        on_infeasible=options.on_infeasible,
        norm_by_times=options.norm_by_times,
        delay_penalty=options.delay_penalty,
    )
    return losses, labels, label_length


def map_recomputed(function: Callable[[Tensor], Tensor], chunks: Tensor) -> Tensor:
    """Maps over the first axis, and computes each chunk again for its gradient."""
    return torch.stack([checkpoint(function, x, use_reentrant=False) for x in chunks])


@torch._disable_dynamo
def count_errors(
    logits: Tensor, labels: Tensor, lengths: Tensor, blank_index: int, unit: str, spellings: bytes
) -> Sequence[Tensor]:
    # Keras builds a metric by calling it on tensors without values.
    if logits.is_meta:
        return lengths, lengths
    options = False, blank_index, "logits", "inf", False, 0.0
    return _kernels.Call(logits, labels, None, lengths, options).count_errors(unit, spellings)
