"""Calls the loss op, and registers its gradient."""

from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record

from tf_ctc_ops import _arguments, _backend
from tf_ctc_ops._lattice import Lattice
from tf_ctc_ops._library import ops

_OPTIONS = (
    "time_major",
    "blank_index",
    "input_kind",
    "on_infeasible",
    "norm_by_times",
    "merge_repeated",
    "collapse_repeated",
    "drop_trailing_blanks",
)


def loss(lattice: Lattice, **options: Any) -> tf.Tensor:
    # In a plain graph, the kernel sees for itself whether a gradient reads its state.
    plain_graph = not tf.executing_eagerly() and not _backend.compiling()
    for_gradient = plain_graph or record.should_record_backprop([lattice.logits])
    return ops.tf_ctc_loss(
        **lattice._asdict(),
        **options,
        Tsaved=_arguments.accumulator_type(lattice.logits.dtype),
        for_gradient=for_gradient,
    ).loss


@tf.RegisterGradient("TfCtcLoss")
def _loss_gradient(op: tf.Operation, upstream: tf.Tensor, *_: tf.Tensor) -> list[tf.Tensor | None]:
    logits, labels, *lengths = op.inputs
    label_lengths = len(op.get_attr("Tlabel_length"))
    inputs = (logits, labels, lengths[:label_lengths], lengths[label_lengths:])
    options = {name: op.get_attr(name) for name in _OPTIONS}
    outputs = op.outputs
    if not op.get_attr("for_gradient"):
        outputs = ops.tf_ctc_loss(*inputs, **options, Tsaved=op.get_attr("Tsaved"))
    gradient = ops.tf_ctc_loss_grad(*inputs, upstream, outputs[1], outputs[2], **options)
    return [gradient] + [None] * (1 + len(lengths))
