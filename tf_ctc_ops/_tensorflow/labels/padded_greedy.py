"""Greedy decoding to padded rows, by our kernel or by stock ops."""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, padded_rows, runtime_checks
from tf_ctc_ops._tensorflow.library import ops


class BestPath(NamedTuple):
    tokens: tf.Tensor  # [B, T] int32, padded with -1.
    length: tf.Tensor
    score: tf.Tensor  # The sum of each frame's best value.


def padded_to(sparse: tf.SparseTensor, frames: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Pads a decoder's output with -1 to the `[B, T]` of `frames`, and gives its lengths."""
    values = tf.cast(sparse.values, tf.int32) + 1
    tokens = tf.scatter_nd(sparse.indices, values, tf.shape(frames, tf.int64)[:2]) - 1
    tokens = checks.with_shape(tokens, frames.shape[:2])
    return tokens, padded_rows.count(tokens >= 0)


def portable(
    inputs: tf.Tensor,
    lengths: tf.Tensor,
    blank_index: int,
    softmax: bool,
    merge_repeated: bool = True,
    is_probs: tf.Tensor | bool = False,
) -> BestPath:
    """Decodes batch-major `inputs` with stock ops alone.

    A `[B, 1]` `is_probs` exempts rows of probabilities from the softmax.
    """
    inputs = checks.with_shape(inputs, [None] * 3)
    inputs = tf.cast(inputs, checks.accumulator_type(inputs.dtype))
    good, assertions = runtime_checks.require_lengths("sequence_length", lengths, inputs)
    with tf.control_dependencies(assertions):
        real = padded_rows.within(inputs, lengths)
    best = tf.argmax(inputs, -1, tf.int32)
    peaks = tf.reduce_max(inputs, -1)
    if softmax:
        # LiteRT cannot convert `peaks[..., None]` if two of its sizes are unknown.
        sums = tf.reduce_sum(tf.exp(inputs - tf.expand_dims(peaks, -1)), -1)
        peaks = padded_rows.select(is_probs, tf.math.log(peaks), -tf.math.log(sums))
    # Not every device's maximum passes a NaN on.
    numbers = tf.reduce_all(inputs <= math.inf, -1) & (peaks <= math.inf)
    good &= tf.reduce_all(numbers | ~real, 1)
    keep = real & good[:, None] & tf.not_equal(best, blank_index % tf.shape(inputs)[2])
    if merge_repeated:
        keep &= tf.not_equal(best, padded_rows.shift(best, 1, -1))
    score = tf.where(good, tf.reduce_sum(padded_rows.select(real, peaks, 0), 1), math.nan)
    return BestPath(*padded_rows.compact(best, keep), score)


def by_kernel(inputs: tf.Tensor, lengths: tf.Tensor, blank_index: int, softmax: bool) -> BestPath:
    """Decodes batch-major `inputs`. With `softmax`, the score is a log-probability."""
    inputs = tf.stop_gradient(inputs)
    with backends.kernel_placement():
        *parts, scores = ops.tf_ctc_greedy_decoder(
            inputs,
            lengths,
            Tscores=checks.accumulator_type(inputs.dtype),
            time_major=False,
            blank_index=blank_index,
            normalize="softmax" if softmax else "none",
        )
    return BestPath(*padded_to(tf.SparseTensor(*parts), inputs), -scores[:, 0])
