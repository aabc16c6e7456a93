"""Translates the arguments of `torch.nn.functional.ctc_loss` for our operators."""

import torch
from torch import Tensor

from tf_ctc_ops._base import arguments
from tf_ctc_ops.torch import _arguments, _autograd, _kernels
from tf_ctc_ops.torch._arguments import Lengths


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    input_kind: str = "auto",
    delay_penalty: float = 0.0,
) -> Tensor:
    """Computes the CTC loss, in place of `torch.nn.functional.ctc_loss`.

    A row without an alignment has a gradient of 0, where PyTorch's is NaN.

    Args:
        log_probs: `[T, B, C]`, or `[T, C]` for one row, in any of the four float types.
        targets: `[B, L]`, or the rows end to end.
        input_lengths, target_lengths: `[B]` integers.
        blank: the blank's class.
        reduction: `"none"`, `"sum"`, or the `"mean"` of each loss over its target length.
        zero_infinity: whether a row without an alignment costs 0.
        input_kind: `"auto"` gives PyTorch's value and gradient for any input. That gradient is
            the true one before a log-softmax, and without one it draws the values towards
            log-probabilities. `"log_probs"` and `"probs"` give the true derivative by values that
            need not be normalised. `"logits"` includes the log-softmax, which is fastest.
        delay_penalty: favours paths that emit early, as for `tf_ctc_ops.ctc_loss`.

    Returns:
        The loss in the dtype of `log_probs`, or under autocast in at least float32. On a GPU, a row
        with a bad target or length is NaN.

    Raises:
        ValueError, TypeError: for a bad shape, dtype or option, and on a CPU for bad values.
    """
    arguments.check_choice("input_kind", input_kind, (*arguments.INPUT_KINDS, "auto"))
    _arguments.check_reduction(reduction)
    if log_probs.ndim not in (2, 3) or targets.ndim not in (1, 2):
        raise ValueError(
            "log_probs must have rank 2 or 3 and targets rank 1 or 2, but their shapes are "
            f"{tuple(log_probs.shape)} and {tuple(targets.shape)}"
        )
    logits = log_probs if log_probs.ndim == 3 else log_probs[:, None]
    targets, counts, logit_length = _arguments.padded_targets_and_lengths(
        logits, targets, input_lengths, target_lengths
    )
    try:
        losses = _autograd.loss(
            logits,
            targets,
            counts,
            logit_length,
            time_major=True,
            blank_index=blank,
            input_kind=_kernels.AS_PYTORCH if input_kind == "auto" else input_kind,
            on_infeasible="zero" if zero_infinity else "explain_inf",
            delay_penalty=delay_penalty,
            reduction="sum" if reduction == "none" and log_probs.ndim == 2 else reduction,
        )
    except (TypeError, ValueError) as error:
        raise _arguments.reworded(error) from None
    if losses.dtype is logits.dtype:
        return losses
    is_autocast = not logits.is_meta and torch.is_autocast_enabled(logits.device.type)
    return losses if is_autocast else losses.to(logits.dtype)
