"""Connects the loss to autograd, by the cheapest route that the caller's situation allows.

| Situation | Route |
| --- | --- |
| plain eager tensors | `_EagerLoss`, which calls the kernels without PyTorch's dispatcher |
| `torch.func` and forward mode | `_TransformedLoss`, around the operator |
| tracers, the meta device, tensor subclasses | the operator, with its registered derivative |
"""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from tf_ctc_ops.torch import _kernels, _operators


def is_recording() -> bool:
    """Whether the calls are being recorded as a graph, which must not depend on their values."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def _is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_plain(tensor: Tensor) -> bool:
    """Whether the tensor has memory of its own, and nothing needs to see what is done with it."""
    return not (
        is_recording()
        or _is_transformed()
        or type(tensor) not in (Tensor, torch.nn.Parameter)
        or tensor.is_meta
        or torch._C._len_torch_dispatch_stack()
        or not torch._C._has_storage(tensor)
    )


def _refuse_second_derivative(*_: Any) -> NoReturn:
    raise NotImplementedError("tf_ctc_ops.torch.ctc_loss has no second derivative")


class _Batched(Function):
    """The rule that `generate_vmap_rule` makes fails for these functions in PyTorch 2.5."""

    @classmethod
    def vmap(cls, *arguments: Any) -> Any:
        return _operators.as_one_batch(cls.apply, *arguments)


class _Gradient(_Batched):
    backward = jvp = staticmethod(_refuse_second_derivative)

    @staticmethod
    def forward(*arguments: Any) -> Tensor:
        return _operators.gradient(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        """There is nothing to remember."""


def _remember(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    ctx.save_for_backward(*inputs[:4], *output[1:])
    ctx.save_for_forward(*inputs[:4], *output[1:])
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    *ctx.options, ctx.has_state = inputs[4:]


def _gradient(ctx: Any, saved: Sequence[Tensor], upstream: Tensor) -> Tensor:
    """The caller reads `ctx.saved_tensors`, which a checkpoint allows only once."""
    lattice, state = saved[:4], saved[4:]
    if not ctx.has_state:
        state = _operators.loss(lattice[0].detach(), *lattice[1:], *ctx.options, True)[1:]
    return _Gradient.apply(*lattice, upstream, *state, *ctx.options)


def _backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
    result = None if upstream is None else _gradient(ctx, ctx.saved_tensors, upstream)
    return result, *[None] * (4 + len(ctx.options))


_operators.loss.register_autograd(_backward, setup_context=_remember)


class _TransformedLoss(_Batched):
    setup_context = staticmethod(_remember)
    backward = staticmethod(_backward)

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor, ...]:
        return _operators.loss(*arguments)

    @staticmethod
    def jvp(ctx: Any, direction: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
        saved, time_major = ctx.saved_tensors, ctx.options[0]
        wide = _kernels.wide_type(saved[0].dtype)
        gradient = _gradient(ctx, saved, torch.ones_like(saved[3], dtype=wide)).to(wide)
        # The direction may hold anything on padding.
        terms = gradient * torch.where(direction.isfinite() | (gradient != 0), direction, 0)
        return terms.sum((0 if time_major else 1, 2)), None, None


@torch._disable_dynamo
def _transformed_loss(*arguments: Any) -> Any:
    """`torch.compile` cannot follow a `jvp`, so it breaks its graph here."""
    return _TransformedLoss.apply(*arguments)


class _EagerLoss(Function):
    """It has no `setup_context`, with which PyTorch would inspect the signature on every call.

    The kernels do most of the reduction, which spares a GPU five launches.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, rest: tuple[Any, ...]) -> Tensor:
        labels, label_length, logit_length, ctx.options, ctx.reduction = rest
        losses, *state = _kernels.Call(logits, *rest).loss(True)
        ctx.save_for_backward(logits, labels, label_length, logit_length, *state)
        return losses if ctx.reduction == "none" else losses.sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        logits, labels, label_length, logit_length, *state = ctx.saved_tensors
        lattice = logits, labels, label_length, logit_length
        if not torch.is_grad_enabled() and is_plain(upstream):
            call = _kernels.Call(*lattice, ctx.options, ctx.reduction)
            return call.gradient(upstream, *state), None
        upstream = _row_terms(upstream.expand(len(labels)), label_length, ctx.reduction)
        return _Gradient.apply(*lattice, upstream, *state, *ctx.options), None


def _row_terms(values: Tensor, label_length: Any, reduction: str) -> Tensor:
    """Scales each row's value as the kernels do for that reduction."""
    if reduction != "mean":
        return values
    return values / (label_length.clamp(min=1) * label_length.shape[0])


def loss(
    logits: Tensor,
    labels: Tensor,
    label_length: Tensor | None,
    logit_length: Tensor,
    *,
    time_major: bool,
    blank_index: int,
    input_kind: str,
    on_infeasible: str,
    norm_by_times: bool = False,
    delay_penalty: float = 0.0,
    reduction: str = "none",
) -> Tensor:
    """The labels and lengths should have come through `_indices.beside`."""
    # The core reads either layout, so transposed logits need no copy.
    if not logits.is_contiguous() and logits.transpose(0, 1).is_contiguous():
        logits, time_major = logits.transpose(0, 1), not time_major
    options = time_major, blank_index, input_kind, on_infeasible, norm_by_times, delay_penalty
    for_gradient = logits.requires_grad and torch.is_grad_enabled()
    lattice = logits, labels, label_length, logit_length
    if is_plain(logits):
        if for_gradient:
            return _EagerLoss.apply(logits, (*lattice[1:], options, reduction))
        terms = _kernels.Call(*lattice, options, reduction).loss(False)[0]
    else:
        # A trace is checked without gradients, and must come out the same.
        has_state = for_gradient or _is_transformed() or torch.jit.is_tracing()
        route = _transformed_loss if _is_transformed() else _operators.loss
        terms = _row_terms(route(*lattice, *options, has_state)[0], label_length, reduction)
    return terms if reduction == "none" else terms.sum()
