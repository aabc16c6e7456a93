"""The CTC recurrence in stock ops: O(T L) time and memory.

A log-probability is kept as a whole number plus a small rest. Only rests are rounded, so the
error does not grow with the size of the loss, as it does in plain float32 log space.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_ctc_ops._tensorflow import checks, padded_rows

LOG_ZERO = -1e24
"""Stands for the logarithm of 0. It is finite, so that differences are never NaN."""


class Log(NamedTuple):
    """The log-probability `whole + rest`."""

    whole: tf.Tensor
    rest: tf.Tensor

    @classmethod
    def of(cls, value: tf.Tensor, possible: tf.Tensor, offset: tf.Tensor) -> "Log":
        """`value - offset` for a whole `offset`, or the log of 0 where not `possible`."""
        value = tf.where(possible, value, offset)
        whole = tf.round(value)
        return cls(whole - offset, value - whole).only(possible)

    def only(self, possible: tf.Tensor) -> "Log":
        return Log(
            tf.where(possible, self.whole, tf.constant(LOG_ZERO, self.whole.dtype)), self.rest
        )

    def times(self, other: "Log") -> "Log":
        return Log(self.whole + other.whole, self.rest + other.rest)

    def relative_to(self, whole: tf.Tensor) -> tf.Tensor:
        return (self.whole - whole) + self.rest

    def shifted(self, states: int) -> "Log":
        return Log(
            padded_rows.shift(self.whole, states, LOG_ZERO), padded_rows.shift(self.rest, states, 0)
        )


class Chain(NamedTuple):
    """Each row's states: a blank, a label, a blank, and so on."""

    classes: tf.Tensor  # [B, S]
    is_label: tf.Tensor  # [1, S]
    start: tf.Tensor  # [B]; the state in which every path starts.
    emissions: Log  # [T, B, S]
    real_frames: tf.Tensor  # [T, B]


def _step(chain: Chain, alpha: Log, merge_repeated: bool) -> Log:
    """Equation 6 of Graves et al. (2006), without the emission."""
    if merge_repeated:
        stay, can_skip = alpha, tf.not_equal(chain.classes, padded_rows.shift(chain.classes, 2, -1))
    else:
        stay, can_skip = alpha.only(~chain.is_label), chain.is_label
    terms = [stay, alpha.shifted(1), alpha.shifted(2).only(can_skip)]
    top = tf.maximum(terms[0].whole, tf.maximum(terms[1].whole, terms[2].whole))
    rest = tf.math.log(tf.add_n([tf.exp(term.relative_to(top)) for term in terms]))
    carry = tf.round(rest)
    return Log(top + carry, rest - carry)


def _scan(
    chain: Chain, merge_repeated: bool, kept: list[tf.TensorArray]
) -> tuple[Log, list[tf.TensorArray]]:
    def advance(
        t: tf.Tensor, alpha: Log, kept: list[tf.TensorArray]
    ) -> tuple[tf.Tensor, Log, list[tf.TensorArray]]:
        arrivals = _step(chain, alpha, merge_repeated)
        moved = arrivals.times(Log(*(tf.gather(part, t) for part in chain.emissions)))
        real = tf.gather(chain.real_frames, t)[:, None]
        parts = (
            checks.with_shape(tf.where(real, new, old), old.shape)
            for new, old in zip(moved, alpha, strict=True)
        )
        return (
            t + 1,
            Log(*parts),
            [array.write(t, x) for array, x in zip(kept, arrivals, strict=False)],
        )

    zeros = tf.zeros_like(chain.classes, chain.emissions.whole.dtype)
    start = Log(zeros, zeros).only(tf.equal(padded_rows.positions(zeros), chain.start[:, None]))
    start = Log(checks.with_shape(start.whole, zeros.shape), zeros)
    frames = tf.shape(chain.real_frames)[0]
    _, alpha, kept = tf.while_loop(
        lambda t, *_: t < frames, advance, (0, start, kept), maximum_iterations=frames
    )
    return alpha, kept


def likelihood(chain: Chain, end: tf.Tensor, merge_repeated: bool) -> Log:
    """Each row's total probability. `end` is the state of the blank after the last label."""
    alpha, _ = _scan(chain, merge_repeated, [])
    arrivals = _step(chain, alpha, merge_repeated)
    return Log(*(tf.gather(part, end, batch_dims=1) for part in arrivals))


def products(chain: Chain, end: tf.Tensor, merge_repeated: bool) -> Log:
    """Alpha times beta, `[T, B, S]`, without the frame's own emission."""

    # Beta is the alpha of the mirror image, so one loop over twice the rows gives both.
    def with_mirror(tensor: tf.Tensor, axes: list[int], batch_axis: int) -> tf.Tensor:
        return tf.concat([tensor, tf.reverse(tensor, axes)], batch_axis)

    both = Chain(
        with_mirror(chain.classes, [1], 0),
        chain.is_label,
        tf.concat([chain.start, tf.shape(chain.classes)[1] - 1 - end], 0),
        Log(*(with_mirror(part, [0, 2], 1) for part in chain.emissions)),
        with_mirror(chain.real_frames, [0], 1),
    )
    shape = tf.shape(both.emissions.whole)
    # A spare last element gives the arrays their shape, even without frames.
    spare = tf.zeros(shape[1:], chain.emissions.whole.dtype)
    arrays = [tf.TensorArray(spare.dtype, shape[0] + 1).write(shape[0], spare) for _ in Log._fields]
    _, arrays = _scan(both, merge_repeated, arrays)
    halves = [tf.split(tf.reshape(array.stack()[:-1], shape), 2, axis=1) for array in arrays]
    return Log(*(alpha + tf.reverse(beta, [0, 2]) for alpha, beta in halves))
