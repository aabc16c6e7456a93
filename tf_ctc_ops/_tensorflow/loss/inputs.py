"""The arguments that the ops on the CTC lattice share."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, padded_rows, runtime_checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.library import ops

SPARSE_TYPES = (tf.SparseTensor, tf.compat.v1.SparseTensorValue)


class Lattice(NamedTuple):
    """The checked arguments, under the ops' own names. A list of lengths has one tensor or none."""

    logits: tf.Tensor
    labels: tf.Tensor
    label_length: list[tf.Tensor]
    logit_length: list[tf.Tensor]
    time_major: bool
    blank_index: int
    input_kind: str


def dense_labels(
    labels: Any,
    label_length: TensorLike | None,
    logits: tf.Tensor,
    time_major: bool,
    portable: bool,
    whole: bool,
) -> tuple[tf.Tensor, TensorLike | None]:
    if isinstance(labels, SPARSE_TYPES):
        label_length = None
        if not isinstance(labels, tf.SparseTensor):
            labels = tf.SparseTensor.from_value(labels)
    elif isinstance(labels, tf.RaggedTensor):
        checks.check_rank("labels", labels, 2)
    else:
        return checks.as_indices("labels", labels, 2), label_length
    if labels.dtype not in checks.INDEX_TYPES:
        labels = labels.with_values(_as_integers(labels.values))
    checks.check_dtype("labels", labels, checks.INDEX_TYPES)
    checks.check_rank("labels", labels, 2)

    if portable or backends.compiling():
        batch, frames = (tf.shape(logits)[axis] for axis in ((1, 0) if time_major else (0, 1)))
        # A row with more labels than frames has no alignment, so T + 1 columns are enough.
        dense, lengths = padded_rows.densify(
            labels, batch, None if whole or label_length is not None else frames + 1
        )
    elif isinstance(labels, tf.RaggedTensor):
        dense, lengths = labels.to_tensor(-1), labels.row_lengths()
    else:
        dense, lengths = ops.tf_ctc_dense_labels(
            labels.indices,
            labels.values,
            labels.dense_shape,
            tf.shape(logits, tf.int64),
            time_major=time_major,
        )
    return dense, lengths if label_length is None else label_length


def _as_integers(values: tf.Tensor) -> tf.Tensor:
    # TensorFlow makes float32 of `tf.ragged.constant([[], []])`.
    return tf.zeros([0], tf.int32) if values.shape == [0] else checks.widened(values)


def logit_lengths(value: TensorLike | None) -> list[tf.Tensor]:
    """`tf.nn.ctc_loss` takes floats here in any form, as from `tf.math.ceil(samples / stride)`."""
    if isinstance(value, (list, tuple)) or tf.is_tensor(value):
        value = runtime_checks.whole_numbers("logit_length", value)
    return checks.optional_lengths("logit_length", value)


def checked_blank(labels: Any, blank_index: int | None, classes: int | None) -> int:
    if blank_index is None and isinstance(labels, SPARSE_TYPES):
        raise ValueError("Argument `blank_index` must be provided when labels is a SparseTensor")
    return checks.as_blank_index(0 if blank_index is None else blank_index, classes)


def make_lattice(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike | None,
    logit_length: TensorLike | None,
    time_major: bool,
    blank_index: int | None,
    input_kind: str,
    portable: bool = False,
    whole_labels: bool = False,
) -> Lattice:
    """Set `whole_labels` if an option will drop labels, so that long rows are not cut short."""
    logits = checks.as_frames("logits", logits)
    blank_index = checked_blank(labels, blank_index, checks.class_count(logits))
    labels, label_length = dense_labels(
        labels, label_length, logits, bool(time_major), portable, whole_labels
    )
    return Lattice(
        logits,
        labels,
        checks.optional_lengths("label_length", label_length),
        logit_lengths(logit_length),
        bool(time_major),
        blank_index,
        input_kind,
    )
