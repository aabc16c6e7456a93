"""The CTC loss of a linear output layer, for vocabularies whose logits are too large to hold."""

import math
from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, padded_rows, runtime_checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.loss import functions, inputs, projection
from tf_ctc_ops._tensorflow.loss.options import LossOptions


def _as_weights(name: str, value: TensorLike, shape: list[int | None]) -> tf.Tensor:
    weights = tf.convert_to_tensor(value, name=name)
    checks.check_dtype(name, weights, checks.FLOAT_TYPES)
    if not weights.shape.is_compatible_with(shape):
        raise ValueError(f"{name} must have shape {tuple(shape)}, but has {weights.shape}")
    return checks.with_shape(weights, shape)


def _own_classes(labels: tf.Tensor, blank: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Lists the classes that each row needs, the blank first, and gives its labels as places there.

    The lattice cares only whether neighbours are equal, so only those need share a place.
    """
    is_new = tf.not_equal(labels, padded_rows.shift(labels, 1, -1))
    classes = tf.pad(
        padded_rows.compact(labels, is_new)[0], [[0, 0], [1, 0]], constant_values=blank
    )
    return classes, tf.maximum(tf.cumsum(tf.cast(is_new, tf.int32), axis=1), 1)


def losses_and_counts(
    labels: Any,
    features: tf.Tensor,
    kernel: TensorLike,
    bias: TensorLike | None,
    label_length: TensorLike | None,
    is_real: tf.Tensor,
    blank_index: int | None,
    options: LossOptions,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Takes batch-major features. Returns losses in at least float32, and the numbers of labels."""
    kernel = _as_weights("kernel", kernel, [checks.static_size(features, 2), None])
    batch, class_count = tf.shape(features)[0], tf.shape(kernel)[1]
    bias = tf.zeros([class_count], kernel.dtype) if bias is None else bias
    bias = _as_weights("bias", bias, [checks.static_size(kernel, 1)])
    blank_index = inputs.checked_blank(labels, blank_index, checks.static_size(kernel, 1))
    labels, label_length = inputs.dense_labels(
        labels, label_length, features, False, backends.is_portable("auto"), whole=False
    )
    # A loss over no frames checks the labels as ctc_loss does. It is 0, or NaN if it cannot raise.
    no_frames = tf.zeros([batch, 0, class_count], checks.accumulator_type(features.dtype))
    verdicts, checked = functions.loss_and_lattice(
        labels,
        no_frames,
        label_length,
        None,
        False,
        blank_index,
        "logits",
        "auto",
        LossOptions("zero"),
    )
    with tf.control_dependencies([verdicts]):
        labels, blank = tf.cast(labels, tf.int32), blank_index % class_count
        (counts,) = checked.label_length or [padded_rows.unpadded_length(labels, blank)]
        classes, places = _own_classes(checks.with_shape(labels, [None, None]), blank)
    log_probs = projection.log_probs_of(classes, features, kernel, bias, is_real)
    certain_blank = tf.where(tf.range(tf.shape(classes)[1]) > 0, -math.inf, 0.0)
    log_probs = tf.where(is_real[..., None], log_probs, tf.cast(certain_blank, log_probs.dtype))
    losses, _ = functions.loss_and_lattice(
        places,
        log_probs + verdicts[:, None, None],
        counts,
        padded_rows.end_of(is_real),
        False,
        0,
        "log_probs",
        "auto",
        options,
    )
    return losses + verdicts, counts


@checks.entry_point
def ctc_loss_from_features(
    labels: Any,
    features: TensorLike,
    kernel: TensorLike,
    bias: TensorLike | None = None,
    label_length: TensorLike | None = None,
    logit_length: TensorLike | None = None,
    logits_time_major: bool = True,
    blank_index: int | None = None,
    *,
    on_infeasible: str = "inf",
) -> tf.Tensor:
    """Computes `ctc_loss` of `features @ kernel + bias`, without ever holding those logits.

    It saves memory when there are thousands of classes, and pays with a fourth matrix product.
    Padded frames are not projected. There is no second derivative.

    >>> round(float(ctc_loss_from_features([[1]], tf.ones([2, 1, 4]), tf.ones([4, 3]))[0]), 4)
    1.0986

    Args:
        features: `[T, B, D]`, or `[B, T, D]` if not `logits_time_major`.
        kernel, bias: `[D, C]` and `[C]`. They are cast to the dtype of `features` for the
            products, and their gradients are added up in at least float32.
        labels, label_length, logit_length, blank_index, on_infeasible: as for `ctc_loss`.

    Returns:
        `[B]` losses in the dtype of `features`.
    """
    options = LossOptions.checked(on_infeasible, False, 0.0)
    with tf.name_scope("ctc_loss_from_features"):
        features = checks.with_shape(checks.as_frames("features", features), [None] * 3)
        features = tf.transpose(features, [1, 0, 2]) if logits_time_major else features
        batch, frames, _ = tf.unstack(tf.shape(features))
        (lengths,) = inputs.logit_lengths(logit_length) or [tf.fill([batch], frames)]
        good, assertions = runtime_checks.require_lengths("logit_length", lengths, features)
        with tf.control_dependencies(assertions):
            is_real = padded_rows.within(features, lengths)
        losses, _ = losses_and_counts(
            labels, features, kernel, bias, label_length, is_real, blank_index, options
        )
        return tf.cast(tf.where(good, losses, math.nan), features.dtype)
