"""The loss of a linear output layer, without ever holding that layer's logits.

A row's loss reads only the log-probabilities of the blank and of the row's own targets. Those are
a few logits, less the frame's normaliser. So only the normaliser needs every class, and it takes
them a block at a time, in both directions.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from tf_ctc_ops.torch import _arguments, _autograd, _kernels
from tf_ctc_ops.torch._arguments import Lengths

# A block has about this many logits, or more if it would otherwise have few classes.
_BLOCK_VALUES = 1 << 21
_LEAST_BLOCK_CLASSES = 256


def _blocks(
    features: Tensor, weight: Tensor, bias: Tensor
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Gives each block's classes, its weights in the features' dtype, and its widened logits."""
    size = max(_BLOCK_VALUES // max(len(features), 1), _LEAST_BLOCK_CLASSES)
    for start in range(0, len(weight), size):
        classes = slice(start, start + size)
        block = weight[classes].to(features.dtype)
        logits = torch.addmm(bias[classes].to(features.dtype), features, block.T)
        yield classes, block, logits.to(_kernels.wide_type(logits.dtype))


class _OwnLogProbs(torch.autograd.Function):
    """From `[T, B, D]` features and `[B, S]` classes to their `[T, B, S]` log-probabilities.

    The products are in the features' dtype, and all sums over classes in at least float32.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, classes: Tensor
    ) -> Tensor:
        flat, wide = features.flatten(0, 1), _kernels.wide_type(features.dtype)
        own = features.new_zeros((*features.shape[:2], classes.shape[1]), dtype=wide)
        peak = flat.new_full([len(flat)], torch.finfo(wide).min, dtype=wide)
        total = torch.zeros_like(peak)
        for block, _, logits in _blocks(flat, weight, bias):
            # The own logits come from the same products as the normaliser, so that rounding can
            # never make a probability larger than 1.
            columns, is_here = _columns(classes, block, logits, features)
            own = torch.where(
                is_here, logits.view(*own.shape[:2], logits.shape[1]).gather(2, columns), own
            )
            earlier, peak = peak, torch.maximum(peak, logits.amax(1))
            total = total * (earlier - peak).exp() + logits.sub_(peak[:, None]).exp_().sum(1)
        normaliser = peak + total.log()
        ctx.save_for_backward(features, weight, bias, classes, normaliser)
        return own - normaliser.view(*own.shape[:2], 1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, bias, classes, normaliser = ctx.saved_tensors
        flat, softmax_weight = features.flatten(0, 1), -upstream.sum(2).view(-1, 1)
        of_features, of_weight, of_bias = (
            torch.zeros_like(x, dtype=dtype) if is_needed else None
            for x, dtype, is_needed in zip(
                (flat, weight, bias),
                (upstream.dtype, None, None),
                ctx.needs_input_grad,
                strict=False,
            )
        )
        with torch.autocast(features.device.type, enabled=False):
            for block, own_weight, logits in _blocks(flat, weight, bias):
                columns, is_here = _columns(classes, block, logits, features)
                of_logits = logits.sub_(normaliser[:, None]).exp_().mul_(softmax_weight)
                by_row = of_logits.view(*features.shape[:2], logits.shape[1])
                by_row.scatter_add_(2, columns, torch.where(is_here, upstream, 0))
                narrow = of_logits.to(flat.dtype)
                if of_features is not None:
                    of_features += narrow @ own_weight
                if of_weight is not None:
                    of_weight[block] = narrow.T @ flat
                if of_bias is not None:
                    of_bias[block] = of_logits.sum(0)
        if of_features is not None:
            of_features = of_features.view(features.shape).to(features.dtype)
        return of_features, of_weight, of_bias, None


def _columns(
    classes: Tensor, block: slice, logits: Tensor, features: Tensor
) -> tuple[Tensor, Tensor]:
    """Where each frame's own classes are in a block's logits, and whether they are there at all."""
    columns = classes - block.start
    clamped = columns.clamp(0, logits.shape[1] - 1)
    return clamped.expand(len(features), -1, -1), clamped == columns


def _slots(targets: Tensor, blank: int, class_count: int) -> tuple[Tensor, Tensor]:
    """Gives each row's own classes, with the blank first, and its targets as places among them.

    A target that repeats the one before it shares its place, so the loss still sees a repeat.
    """
    classes = torch.nn.functional.pad(targets.clamp(0, class_count - 1), (1, 0), value=blank)
    places = torch.arange(1, targets.shape[1] + 1, device=targets.device)
    is_new = classes[:, 1:] != classes[:, :-1]
    return classes, torch.where(is_new, places, 1).cummax(1).values


@torch._disable_dynamo
def ctc_loss_from_features(
    features: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """The CTC loss of `linear(features, weight, bias).log_softmax(-1)`, in far less memory.

    Args:
        features: `[T, B, D]`.
        weight, bias: `[C, D]`, and `[C]` or None, as in `torch.nn.Linear`.
        targets, input_lengths, target_lengths, blank, reduction, zero_infinity: as for `ctc_loss`.

    Returns:
        The loss in float32, or in float64 for such features. Under autocast, the products are in
        autocast's dtype, as a `Linear`'s are. There is no second derivative.
    """
    _arguments.check_reduction(reduction)
    bias = weight.new_zeros(weight.shape[:1]) if bias is None else bias
    if features.ndim != 3 or bias.ndim != 1 or weight.shape != (len(bias), features.shape[2]):
        shapes = ", ".join(str(tuple(x.shape)) for x in (features, weight, bias))
        raise ValueError(f"features, weight and bias must be [T, B, D], [C, D], [C], not {shapes}")
    if targets.ndim not in (1, 2):
        raise ValueError(f"targets must have rank 1 or 2, but has shape {tuple(targets.shape)}")
    (frames, batch, _), class_count, device = features.shape, len(weight), features.device
    if torch.is_autocast_enabled(device.type) and features.dtype != torch.float64:
        features = features.to(torch.get_autocast_dtype(device.type))
    targets, counts, lengths = _arguments.padded_targets_and_lengths(
        features, targets, input_lengths, target_lengths
    )
    options: dict[str, Any] = {"time_major": True, "input_kind": "log_probs"}
    try:
        # A call without frames checks the targets against all the classes. Where it cannot raise,
        # it gives NaN for a bad row, and otherwise 0.
        verdicts = _autograd.loss(
            torch.empty(0, batch, class_count, device=device),
            targets,
            counts,
            torch.zeros_like(lengths),
            blank_index=blank,
            on_infeasible="zero",
            reduction=reduction,
            **options,
        )
        classes, places = _slots(targets, blank % class_count, class_count)
        # Padded frames may hold anything, and must reach no gradient.
        is_real = torch.arange(frames, device=device)[:, None] < lengths
        features = torch.where(is_real[..., None], features, 0)
        with torch.autocast(device.type, enabled=False):
            log_probs = _OwnLogProbs.apply(features, weight, bias, classes)
        return verdicts + _autograd.loss(
            log_probs,
            places,
            counts,
            lengths,
            blank_index=0,
            on_infeasible="zero" if zero_infinity else "explain_inf",
            reduction=reduction,
            **options,
        )
    except ValueError as error:
        raise _arguments.reworded(error) from None
