"""The loss and its gradient as `torch.library` operators, for PyTorch's tracers and transforms."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tf_ctc_ops.torch import _kernels

_LATTICE = "Tensor logits, Tensor labels, Tensor? label_length, Tensor logit_length"
_OPTIONS = (
    "bool time_major, int blank_index, str input_kind, str on_infeasible, bool norm_by_times, "
    "float delay_penalty"
)


@torch.library.custom_op(
    "tf_ctc_ops::loss",
    mutates_args=(),
    schema=f"({_LATTICE}, {_OPTIONS}, bool for_gradient) -> (Tensor, Tensor, Tensor)",
)
def loss(*arguments: Any) -> tuple[Tensor, ...]:
    """Returns the losses, and the state from which `gradient` works."""
    # PyTorch would take the tangent for 0. A `Function` with a `jvp` turns forward mode off here.
    if forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled():
        raise NotImplementedError(
            "tf_ctc_ops.torch.ctc_loss has no forward-mode derivative in a traced or exported "
            "graph; call the function itself"
        )
    logits, labels, label_length, logit_length, *options, for_gradient = arguments
    return _kernels.Call(logits, labels, label_length, logit_length, options).loss(for_gradient)


@torch.library.custom_op(
    "tf_ctc_ops::gradient",
    mutates_args=(),
    schema=f"({_LATTICE}, Tensor upstream, Tensor posteriors, Tensor normalizers, {_OPTIONS})"
    " -> Tensor",
)
def gradient(*arguments: Any) -> Tensor:
    logits, labels, label_length, logit_length = arguments[:4]
    call = _kernels.Call(logits, labels, label_length, logit_length, arguments[7:])
    return call.gradient(*arguments[4:7])


@loss.register_fake
def _fake_loss(*arguments: Any) -> tuple[Tensor, ...]:
    logits, labels, _, _, time_major, *_, for_gradient = arguments
    shapes = _kernels.output_shapes(
        logits.shape, labels.shape[1], time_major, for_gradient, torch.sym_min
    )
    return tuple(
        logits.new_empty(shape, dtype=_kernels.wide_type(logits.dtype)) for shape in shapes
    )


gradient.register_fake(lambda logits, *_: logits.new_empty(logits.shape))


def as_one_batch(function: Any, info: Any, mapped_axes: Sequence[Any], *arguments: Any) -> Any:
    """Under `vmap`, the mapped axis becomes a part of the batch.

    `function` has the arguments and the results of `loss` or of `gradient`.
    """
    is_gradient = isinstance(arguments[4], Tensor)
    count = 7 if is_gradient else 4
    size, batch_axis = info.batch_size, int(arguments[count])

    def merged(tensor: Tensor | None, mapped_axis: int | None, axis: int) -> Tensor | None:
        if tensor is None:
            return None
        if mapped_axis is None:
            tensor, mapped_axis = tensor.expand(size, *tensor.shape), 0
        return tensor.movedim(mapped_axis, axis).flatten(axis, axis + 1)

    tensors = map(merged, arguments[:count], mapped_axes, [batch_axis, *[0] * count])
    results = function(*tensors, *arguments[count:])
    if is_gradient:
        return results.unflatten(batch_axis, (size, -1)), batch_axis
    return tuple(x.unflatten(0, (size, len(x) // size)) for x in results), (0, 0, 0)


loss.register_vmap(functools.partial(as_one_batch, loss))
gradient.register_vmap(functools.partial(as_one_batch, gradient))
