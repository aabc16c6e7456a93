"""The loss and its gradient in stock ops, for where our kernels cannot go."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, padded_rows, runtime_checks
from tf_ctc_ops._tensorflow.loss import portable_recurrence
from tf_ctc_ops._tensorflow.loss.inputs import Lattice
from tf_ctc_ops._tensorflow.loss.options import LossOptions
from tf_ctc_ops._tensorflow.loss.portable_recurrence import LOG_ZERO, Chain, Log

MASKED_BELOW = -1e10


def _checked_labels(
    lattice: Lattice, classes: tf.Tensor, blank: tf.Tensor, drop_trailing_blanks: bool
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, list[tf.Operation]]:
    """Returns the labels, a mask of those that count, a mask of valid rows, and ops that raise."""
    labels = checks.with_shape(lattice.labels, [None, None])
    is_blank = tf.equal(labels, tf.cast(blank, labels.dtype))
    too_large = labels >= tf.cast(classes, labels.dtype)
    if lattice.label_length:
        (lengths,) = lattice.label_length
        good, assertions = runtime_checks.require_lengths("label_length", lengths, labels)
        with tf.control_dependencies(assertions):
            content = padded_rows.within(labels, lengths)
    else:
        good, content = True, (labels >= 0) & ~is_blank
    if drop_trailing_blanks:
        content &= ~is_blank & ~too_large
    used = padded_rows.within(labels, padded_rows.end_of(content))
    fine = ~used | ((labels >= 0) & ~too_large & ~is_blank)
    flat, width = tf.range(tf.size(labels)), tf.maximum(tf.shape(labels)[1], 1)
    assertions = runtime_checks.require(
        tf.reshape(fine, [-1]),
        *("the label in row", flat // width, "at position", flat % width),
        *("is", tf.reshape(labels, [-1]), "which is the blank or out of range"),
    )
    return tf.cast(labels, tf.int32), used & fine, good & tf.reduce_all(fine, 1), assertions


class _Problem:
    """The checked arguments and each row's likelihood.

    `values` holds the logits batch-major, with harmless numbers in padded and bad frames.
    """

    def __init__(self, lattice: Lattice, options: LossOptions) -> None:
        # The kernels get the penalty as a float32 attribute, so it is rounded alike here.
        self.delay_penalty = float(np.float32(options.delay_penalty))
        self.kind, self.merge_repeated = lattice.input_kind, options.merge_repeated
        values = checks.with_shape(lattice.logits, [None] * 3)
        values = tf.cast(values, checks.accumulator_type(values.dtype))
        values = tf.transpose(values, [1, 0, 2]) if lattice.time_major else values
        batch, frames, classes = tf.unstack(tf.shape(values))
        index = tf.constant(lattice.blank_index)
        in_range = (index >= -classes) & (index < classes)
        self.lengths = lattice.logit_length[0] if lattice.logit_length else tf.fill([batch], frames)
        good_lengths, assertions = runtime_checks.require_lengths(
            "logit_length", self.lengths, values
        )
        assertions += runtime_checks.require_batch_size(
            "labels", tf.shape(lattice.labels)[0], batch
        )
        assertions += runtime_checks.require(
            in_range[None], "blank_index", index, "is out of range for", classes
        )
        with tf.control_dependencies(assertions):
            blank = index % classes
            self.real = padded_rows.within(values, self.lengths)
        labels, used, good_labels, assertions = _checked_labels(
            lattice, classes, blank, options.drop_trailing_blanks
        )
        with tf.control_dependencies(assertions):
            self.label_count = padded_rows.count(used)
        if options.collapse_repeated:
            labels, self.label_count = padded_rows.compact(
                labels, used & tf.not_equal(labels, padded_rows.shift(labels, 1, -1))
            )
            used = padded_rows.within(labels, self.label_count)

        good_frames = tf.reduce_all(values < math.inf, -1)
        if self.kind == "probs":
            good_frames &= tf.reduce_all(values >= 0, -1)
        elif self.kind == "logits":
            good_frames &= tf.reduce_any(values > -math.inf, -1)
        self.good = (
            in_range & good_lengths & good_labels & tf.reduce_all(good_frames | ~self.real, 1)
        )
        self.values = tf.where(tf.expand_dims((self.real & good_frames), -1), values, 1)
        self.end = 2 * self.label_count
        self.chain, self.log_normalizer = self._make_chain(tf.where(used, labels, blank), blank)
        self.likelihood = portable_recurrence.likelihood(self.chain, self.end, self.merge_repeated)
        self.feasible = self.likelihood.whole > LOG_ZERO / 2

    def _make_chain(self, labels: tf.Tensor, blank: tf.Tensor) -> tuple[Chain, tf.Tensor]:
        states = tf.range(2 * tf.shape(labels)[1] + 1)
        is_label = tf.equal(states % 2, 1)[None]
        spread = tf.gather(tf.pad(labels, [[0, 0], [0, 1]]), states // 2, axis=1)
        classes = tf.where(is_label, spread, blank)
        by_class = tf.transpose(self.values, [0, 2, 1])
        chosen = tf.transpose(tf.gather(by_class, classes, batch_dims=1), [0, 2, 1])
        peak = tf.reduce_max(self.values, -1, keepdims=True)
        if self.kind == "probs":
            possible, chosen, offset = chosen > 0, tf.math.log(chosen), tf.zeros_like(peak)
        else:
            possible = chosen - peak >= MASKED_BELOW
            offset = tf.where(peak > -math.inf, tf.round(peak), 0)
        emissions = Log.of(chosen, possible & (states <= self.end[:, None, None]), offset)
        if self.kind == "logits":
            # Normalising each frame here spares the loss a difference of two large sums.
            log_sum = tf.math.log(tf.reduce_sum(tf.exp(self.values - offset), -1, keepdims=True))
            carry = tf.round(log_sum)
            emissions = emissions.times(Log(-carry, carry - log_sum))
            offset = tf.zeros_like(offset)
        normalizer = -tf.reduce_sum(tf.where(self.real, offset[..., 0], 0), 1)
        if self.delay_penalty:
            emissions = emissions.times(Log(*(x[:, None] for x in self._delay_factors(states))))
            odd = tf.cast(self.lengths % 2, tf.int32)
            normalizer += tf.cast(self.label_count * odd, offset.dtype) * (self.delay_penalty / 2)
        time_major = Log(*(tf.transpose(part, [1, 0, 2]) for part in emissions))
        chain = Chain(
            classes, is_label, tf.zeros_like(self.end), time_major, tf.transpose(self.real)
        )
        return chain, normalizer

    def _delay_factors(self, states: tf.Tensor) -> Log:
        """The delay penalty as a `[B, S]` factor for each frame spent in a state.

        Starting a label one frame earlier means that one more label has started by that frame. So
        the penalty can be charged frame by frame, on the number of labels started so far.
        """
        halves = 2 * ((states + 1) // 2) - self.label_count[:, None]
        halves = tf.cast(halves, self.values.dtype)
        # A part with few digits multiplies without rounding.
        coarse = float(np.float16(self.delay_penalty / 2))
        product = halves * coarse
        whole = tf.round(product)
        return Log(whole, (product - whole) + halves * (self.delay_penalty / 2 - coarse))

    def losses(self, infeasible: float) -> tf.Tensor:
        losses = (self.log_normalizer - self.likelihood.whole) - self.likelihood.rest
        losses = (
            tf.maximum(losses, 0) if self.kind == "logits" and not self.delay_penalty else losses
        )
        return tf.where(self.good, tf.where(self.feasible, losses, infeasible), math.nan)

    def gradient(self, weights: tf.Tensor, cap: float) -> tf.Tensor:
        """The batch-major gradient. `cap` bounds the derivative at a probability of 0."""
        products = portable_recurrence.products(self.chain, self.end, self.merge_repeated)
        if self.kind == "probs":
            if self.delay_penalty:
                products = products.times(
                    self._delay_factors(tf.range(tf.shape(products.whole)[2]))
                )
            total = Log(*(part[:, None] for part in self.likelihood))
            shares = tf.exp(products.relative_to(total.whole) - total.rest)
        else:
            products = products.times(self.chain.emissions)
            top = tf.reduce_max(products.whole, -1, keepdims=True)
            shares = tf.nn.softmax(products.relative_to(top))
        batch, frames, classes = tf.unstack(tf.shape(self.values))
        segments = self.chain.classes + classes * tf.range(batch)[:, None]
        sums = tf.math.unsorted_segment_sum(
            tf.transpose(shares, [1, 2, 0]), segments, batch * classes
        )
        gradient = -tf.transpose(tf.reshape(sums, [batch, classes, frames]), [0, 2, 1])
        if self.kind == "logits":
            gradient += tf.nn.softmax(self.values)
        elif self.kind == "probs":
            gradient = tf.where(self.values > 0, gradient, tf.maximum(gradient, -cap))
        gradient = tf.where(self.feasible[:, None, None], gradient * weights[:, None, None], 0)
        gradient = tf.where(self.good[:, None, None], gradient, math.nan)
        return tf.where(tf.expand_dims(self.real, -1), gradient, 0)


def _refuse_infeasible(problem: _Problem, losses: tf.Tensor, policy: str) -> tf.Tensor:
    allowed = problem.feasible | ~problem.good
    if policy == "error_if_longer":
        allowed |= problem.label_count <= tf.cast(problem.lengths, tf.int32)
    assertions = runtime_checks.require(
        allowed, "row", tf.range(tf.size(losses)), "has no alignment"
    )
    with tf.control_dependencies(assertions):
        return tf.where(allowed, losses, math.nan)


def _warn_of_infeasible(problem: _Problem, weights: tf.Tensor) -> tf.Tensor:
    """Only the gradient warns, because LiteRT could not convert a loss that prints."""
    message = (
        "WARNING: tf_ctc_ops: a row has no alignment, so it teaches nothing. The usual cause is "
        "too few frames for its labels. Give the model more frames, with less stride or pooling, "
        "or leave such rows out. This is logged once. The first such row is "
    )
    is_infeasible = problem.good & ~problem.feasible

    def warn() -> tf.Tensor:
        row = tf.where(is_infeasible)[0, 0]
        return tf.raw_ops.Print(input=weights, data=[row], message=message, first_n=1)

    return tf.cond(tf.reduce_any(is_infeasible), warn, lambda: weights)


def loss(lattice: Lattice, options: LossOptions) -> tf.Tensor:
    """Where XLA cannot raise an error, a bad row's loss is NaN."""
    on_infeasible = options.on_infeasible

    @tf.custom_gradient
    def with_gradient(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
        constant = lattice._replace(logits=tf.stop_gradient(logits))
        problem = _Problem(constant, options)
        losses = problem.losses(0 if on_infeasible in ("zero", "warn") else math.inf)
        if on_infeasible.startswith("error"):
            losses = _refuse_infeasible(problem, losses, on_infeasible)

        def backward(upstream: tf.Tensor) -> tf.Tensor:
            weights = tf.cast(tf.stop_gradient(upstream), losses.dtype)
            if on_infeasible.startswith("warn") and not backends.compiling():
                weights = _warn_of_infeasible(problem, weights)
            if options.norm_by_times:
                weights /= tf.cast(tf.maximum(problem.lengths, 1), weights.dtype)
            gradient = problem.gradient(weights, 65504 if logits.dtype == tf.float16 else 2.0**60)
            gradient = tf.transpose(gradient, [1, 0, 2]) if lattice.time_major else gradient
            gradient = tf.cast(tf.stop_gradient(gradient), logits.dtype)
            # This ties the result to its inputs, so that a second derivative raises an error
            # instead of being 0.
            link = tf.reduce_sum(logits[:0]) + tf.reduce_sum(upstream[:0])
            message = 'backend="portable" has no second derivative'
            return checks.with_shape(gradient, logits.shape) + tf.raw_ops.PreventGradient(
                input=link, message=message
            )

        return tf.cast(losses, logits.dtype), backward

    return with_gradient(lattice.logits)
