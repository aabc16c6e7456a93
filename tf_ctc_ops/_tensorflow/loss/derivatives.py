"""Calls the loss op, and registers its first and second derivatives."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, tf_internals
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.loss.inputs import Lattice
from tf_ctc_ops._tensorflow.loss.options import LossOptions

_OPTIONS = ("time_major", "blank_index", "input_kind", *LossOptions._fields)


def loss(lattice: Lattice, options: LossOptions) -> tf.Tensor:
    # The posteriors are saved only for a gradient. In a graph without XLA, the kernel can see for
    # itself whether any op reads them.
    plain_graph = not tf.executing_eagerly() and not backends.compiling()
    for_gradient = plain_graph or tf_internals.is_watched(lattice.logits)
    with backends.kernel_placement():
        return ops.tf_ctc_loss(
            **lattice._asdict(),
            **options._asdict(),
            Tsaved=checks.accumulator_type(lattice.logits.dtype),
            for_gradient=for_gradient,
        ).loss


class _Call(NamedTuple):
    """An op's inputs and options, from which its derivative's ops are called."""

    lattice: tuple[Any, ...]
    options: dict[str, Any]
    rest: Sequence[tf.Tensor]  # The inputs after the lengths.
    unwanted: Sequence[int]  # The inputs that need no derivative, if a tape has said so.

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
        with backends.kernel_placement():
            return ops.tf_ctc_loss_grad(*self.lattice, upstream, *saved, **self.options)

    def hessian_product(self, upstream: tf.Tensor, direction: tf.Tensor) -> tf.Tensor:
        return ops.tf_ctc_loss_hessian_product(
            *self.lattice, upstream, *self.rest[1:3], direction, **self.options
        )

    def row_products(self, derivative: tf.Tensor, direction: tf.Tensor) -> tf.Tensor:
        """Each row's inner product of two tensors that are shaped like the logits."""
        wide = checks.accumulator_type(derivative.dtype)
        derivative, direction = tf.cast(derivative, wide), tf.cast(direction, wide)
        # The direction may hold anything on padding.
        terms = derivative * tf.where(
            tf.math.is_finite(direction) | tf.not_equal(derivative, 0), direction, 0
        )
        axes = [0 if self.options["time_major"] else 1, 2]
        return tf.cast(tf.reduce_sum(terms, axes), self.lattice[0].dtype)


@tf.RegisterGradient("TfCtcLoss")
def _loss_gradient(op: tf.Operation, upstream: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor | None]:
    call, outputs = _Call.of(op), op.outputs
    if not op.get_attr("for_gradient"):
        with backends.kernel_placement():
            outputs = ops.tf_ctc_loss(*call.lattice, **call.options, Tsaved=op.get_attr("Tsaved"))
    return [call.gradient(upstream, *outputs[1:])] + [None] * (len(op.inputs) - 1)


@tf.RegisterGradient("TfCtcLossGrad")
def _second_derivative(op: tf.Operation, direction: tf.Tensor) -> list[tf.Tensor | None]:
    """The saved state gets no derivative, because that of the logits already accounts for it."""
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
    unneeded = tf.reduce_all(tf.equal(cotangent, 0))
    with tf.control_dependencies([tf.debugging.Assert(unneeded, [message])]):
        # XLA drops assertions.
        return tf.zeros_like(cotangent) + tf.cast(
            tf.where(unneeded, 0.0, math.nan), cotangent.dtype
        )


@tf.RegisterGradient("TfCtcLossHessianProduct")
def _transposed_product(op: tf.Operation, cotangent: tf.Tensor) -> list[tf.Tensor | None]:
    """ForwardAccumulator needs this. The product is linear in its direction, and symmetric."""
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
