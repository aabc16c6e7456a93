"""Calls the loss op, and registers its first and second derivatives."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf
from tensorflow.python.eager import record

from tf_ctc_ops._base import backends, checks
from tf_ctc_ops._base.library import ops
from tf_ctc_ops._loss.inputs import Lattice

_OPTIONS = (
    "time_major",
    "blank_index",
    "input_kind",
    "on_infeasible",
    "norm_by_times",
    "merge_repeated",
    "collapse_repeated",
    "drop_trailing_blanks",
    "delay_penalty",
)


def loss(lattice: Lattice, **options: Any) -> tf.Tensor:
    # In a plain graph, the kernel sees for itself whether a gradient reads its state.
    plain_graph = not tf.executing_eagerly() and not backends.compiling()
    for_gradient = plain_graph or record.should_record_backprop([lattice.logits])
    return ops.tf_ctc_loss(
        **lattice._asdict(),
        **options,
        Tsaved=checks.accumulator_type(lattice.logits.dtype),
        for_gradient=for_gradient,
    ).loss


class _Call(NamedTuple):
    """An op's inputs and options, to call the ops on the same lattice."""

    lattice: tuple[Any, ...]
    options: dict[str, Any]
    rest: Sequence[tf.Tensor]  # The inputs after the lengths.
    unwanted: Sequence[int]  # Inputs by which no derivative is needed. Only a tape says.

    @classmethod
    def of(cls, op: tf.Operation) -> "_Call":
        inputs = list(op.inputs)
        middle = 2 + len(op.get_attr("Tlabel_length"))
        end = middle + len(op.get_attr("Tlogit_length"))
        return cls(
            (*inputs[:2], inputs[2:middle], inputs[middle:end]),
            {name: op.get_attr(name) for name in _OPTIONS},
            inputs[end:],
            getattr(op, "skip_input_indices", None) or (),
        )

    @property
    def upstream_index(self) -> int:
        return 2 + len(self.lattice[2]) + len(self.lattice[3])

    def gradient(self, upstream: tf.Tensor, *saved: tf.Tensor) -> tf.Tensor:
        return ops.tf_ctc_loss_grad(*self.lattice, upstream, *saved, **self.options)

    def hessian_product(self, upstream: tf.Tensor, direction: tf.Tensor) -> tf.Tensor:
        return ops.tf_ctc_loss_hessian_product(
            *self.lattice, upstream, *self.rest[1:3], direction, **self.options
        )

    def row_products(self, derivative: tf.Tensor, direction: tf.Tensor) -> tf.Tensor:
        wide = checks.accumulator_type(derivative.dtype)
        derivative, direction = tf.cast(derivative, wide), tf.cast(direction, wide)
        # The direction may hold anything on padding.
        terms = derivative * tf.where(
            tf.math.is_finite(direction) | (derivative != 0), direction, 0
        )
        axes = [0 if self.options["time_major"] else 1, 2]
        return tf.cast(tf.reduce_sum(terms, axes), self.lattice[0].dtype)


@tf.RegisterGradient("TfCtcLoss")
def _loss_gradient(op: tf.Operation, upstream: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor | None]:
    call, outputs = _Call.of(op), op.outputs
    if not op.get_attr("for_gradient"):
        outputs = ops.tf_ctc_loss(*call.lattice, **call.options, Tsaved=op.get_attr("Tsaved"))
    return [call.gradient(upstream, *outputs[1:])] + [None] * (len(op.inputs) - 1)


@tf.RegisterGradient("TfCtcLossGrad")
def _second_derivative(op: tf.Operation, direction: tf.Tensor) -> list[tf.Tensor | None]:
    """The saved state gets none: the derivative by the logits includes its change."""
    call = _Call.of(op)
    upstream, *saved = call.rest
    direction = tf.convert_to_tensor(direction)
    derivatives: list[tf.Tensor | None] = [None] * len(op.inputs)
    if 0 not in call.unwanted:
        derivatives[0] = call.hessian_product(upstream, direction)
    if call.upstream_index not in call.unwanted:
        gradient = call.gradient(tf.ones_like(upstream), *saved)
        derivatives[call.upstream_index] = call.row_products(gradient, direction)
    return derivatives


def _no_third_derivative(cotangent: tf.Tensor) -> tf.Tensor:
    """A tf.function's backward pass asks for every derivative, with zeros for the unneeded ones."""
    message = (
        "the CTC loss has no third derivative by the logits. If you take a second with "
        "ForwardAccumulator around a tf.function, move the accumulator inside it"
    )
    if tf.executing_eagerly():
        raise LookupError(message)
    unneeded = tf.reduce_all(cotangent == 0)
    with tf.control_dependencies([tf.debugging.Assert(unneeded, [message])]):
        # XLA drops assertions.
        return tf.zeros_like(cotangent) + tf.cast(
            tf.where(unneeded, 0.0, math.nan), cotangent.dtype
        )


@tf.RegisterGradient("TfCtcLossHessianProduct")
def _transposed_product(op: tf.Operation, cotangent: tf.Tensor) -> list[tf.Tensor | None]:
    """The product is linear in its direction, which is how ForwardAccumulator gets at it."""
    call = _Call.of(op)
    upstream, *_, direction = call.rest
    cotangent = tf.convert_to_tensor(cotangent)
    derivatives: list[tf.Tensor | None] = [None] * len(op.inputs)
    if 0 not in call.unwanted:
        derivatives[0] = _no_third_derivative(cotangent)
    derivatives[-1] = call.hessian_product(upstream, cotangent)
    if call.upstream_index not in call.unwanted:
        product = call.hessian_product(tf.ones_like(upstream), direction)
        derivatives[call.upstream_index] = call.row_products(product, cotangent)
    return derivatives
