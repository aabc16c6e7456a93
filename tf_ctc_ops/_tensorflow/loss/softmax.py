"""The two halves of a softmax over `[N, C]` logits.

On a CPU, each takes TensorFlow three or four passes, and the loss's kernels one. They see each
frame as a row of its own, without labels. XLA and GPUs are fast enough with stock ops.
"""

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends
from tf_ctc_ops._tensorflow.library import ops


def _as_rows(logits: tf.Tensor) -> dict[str, object]:
    return {
        "logits": tf.expand_dims(logits, 0),
        "labels": tf.zeros([tf.shape(logits)[0], 0], tf.int32),
        "label_length": [],
        "logit_length": [],
        "time_major": True,
        "blank_index": 0,
    }


def log_normalizers(logits: tf.Tensor) -> tf.Tensor:
    """Returns each frame's log-sum-exp."""
    if not backends.is_plain_cpu():
        return tf.reduce_logsumexp(logits, 1)
    _, _, saved = ops.tf_ctc_loss(**_as_rows(logits), Tsaved=logits.dtype, for_gradient=True)
    peaks, sums = saved[:, 0, 0], saved[:, 1, 0]
    # The loss leaves no sum for a frame whose first class is impossible.
    return tf.cond(
        tf.reduce_all(sums > 0),
        lambda: peaks + tf.math.log(sums),
        lambda: tf.reduce_logsumexp(logits, 1),
    )


def weighted(logits: tf.Tensor, normalizers: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Returns `weights * exp(logits - normalizers)`, with one of each for a frame."""
    if not backends.is_plain_cpu():
        return tf.exp(logits - normalizers[:, None]) * weights[:, None]
    sums = tf.cast(tf.not_equal(normalizers, float("inf")), logits.dtype)
    gradient = ops.tf_ctc_loss_grad(
        **_as_rows(logits),
        upstream=weights,
        saved_posteriors=tf.zeros_like(weights)[:, None, None],
        saved_normalizers=tf.stack([normalizers, sums], 1)[..., None],
    )
    return tf.squeeze(gradient, 0)
