"""The Keras classes' kernels on TensorFlow, which also has ragged tensors and assertions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, padded_rows, runtime_checks
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.loss import functions
from tf_ctc_ops._tensorflow.loss.options import LossOptions

as_frames = checks.as_frames
as_integers = runtime_checks.whole_numbers


def padded_labels(name: str, labels: Any, logits: tf.Tensor) -> tf.Tensor:
    labels = as_integers(name, labels)
    checks.check_rank(name, labels, 2)
    if isinstance(labels, tf.Tensor):
        return labels
    return padded_rows.densify(labels, rows=tf.shape(logits)[0])[0]


def keras_mask(frames: Any) -> Any:
    return getattr(frames, "_keras_mask", None)


def require(good: Any, *message: Any) -> AbstractContextManager[None]:
    parts = (x if isinstance(x, str) else tf.convert_to_tensor(x) for x in message)
    return tf.control_dependencies(runtime_checks.require(tf.reshape(good, [-1]), *parts))


def row_losses(
    labels: Any,
    logits: tf.Tensor,
    label_length: tf.Tensor | None,
    logit_length: tf.Tensor,
    *,
    blank_index: int,
    input_kind: str,
    backend: str,
    options: LossOptions,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
    """Returns the losses, and the padded labels and lengths from which they came."""
    losses, lattice = functions.loss_and_lattice(
        as_integers("labels", labels),
        logits,
        label_length,
        logit_length,
        time_major=False,
        blank_index=blank_index,
        input_kind=input_kind,
        backend=backend,
        options=options,
    )
    return losses, lattice.labels, next(iter(lattice.label_length), None)


def count_errors(
    logits: tf.Tensor,
    labels: tf.Tensor,
    lengths: tf.Tensor,
    blank_index: int,
    unit: str,
    spellings: bytes,
) -> Sequence[tf.Tensor]:
    options = {"blank_index": blank_index, "unit": unit, "spellings": spellings}
    with backends.kernel_placement():
        return ops.tf_ctc_count_errors(logits, labels, lengths, time_major=False, **options)
