"""The log-probabilities of a few classes of `features @ kernel + bias`, without all the logits.

The logits exist for one block of classes, and two chunks of frames, at a time. The gradient
computes them again.
"""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from tf_ctc_ops._tensorflow import checks, padded_rows
from tf_ctc_ops._tensorflow.loss import softmax

# These bound the logits that exist at once.
CHUNK_VALUES = 1 << 21
BLOCK_CLASSES = 1 << 13
MOST_CHUNK_FRAMES = 4096


class _Frames:
    """The real frames of a batch, numbered through all its rows."""

    def __init__(self, features: tf.Tensor, classes: tf.Tensor, is_real: tf.Tensor) -> None:
        batch, row_length, depth = tf.unstack(tf.shape(features))
        self.total, self._row_length = batch * row_length, tf.maximum(row_length, 1)
        # XLA needs chunks of one size. A spare frame of zeros, numbered `total`, fills the last.
        self._features = tf.pad(tf.reshape(features, [self.total, depth]), [[0, 1], [0, 0]])
        self._classes = tf.pad(classes, [[0, 1], [0, 0]])
        self.count = tf.reduce_sum(tf.cast(is_real, tf.int32))
        is_kept = tf.pad(tf.reshape(is_real, [1, -1]), [[0, 0], [0, 1]], constant_values=True)
        self._order = padded_rows.compact(padded_rows.positions(is_kept), is_kept)[0][0]

    def chunk(self, start: tf.Tensor, size: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the frames' numbers, features and wanted classes."""
        numbers = tf.gather(self._order, tf.minimum(start + tf.range(size), self.count))
        classes = tf.gather(self._classes, numbers // self._row_length)
        return numbers, tf.gather(self._features, numbers), classes


class _Block:
    """A range of classes. The products have the features' dtype, and all else at least float32."""

    def __init__(self, frames: _Frames, kernel: tf.Tensor, bias: tf.Tensor, first: int) -> None:
        self._frames, self._kernel, self._first = frames, kernel, first
        self._wide = checks.accumulator_type(kernel.dtype)
        self._bias, self._width = bias, tf.shape(kernel)[1]
        size = tf.minimum(CHUNK_VALUES // tf.maximum(self._width, 1), MOST_CHUNK_FRAMES)
        self._chunk_frames = tf.maximum(tf.minimum(size, frames.total), 1)

    def _fold(self, step: Callable[..., list[tf.Tensor]], state: list[tf.Tensor]) -> Any:
        """Calls `step(numbers, features, columns, is_here, *state)` for each chunk in turn.

        `columns` are the wanted classes within the block, where `is_here` says that it has them.
        """

        def body(start: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
            numbers, features, classes = self._frames.chunk(start, self._chunk_frames)
            columns = classes - self._first
            is_here = (columns >= 0) & (columns < self._width)
            state_after = step(numbers, features, tf.where(is_here, columns, 0), is_here, *state)
            return [start + self._chunk_frames, *state_after]

        shapes = [tf.TensorShape([None] * rank) for rank in (0, *(x.shape.rank for x in state))]
        return tf.while_loop(
            lambda start, *_: start < self._frames.count,
            body,
            [tf.constant(0), *state],
            shapes,
            # One chunk's matrix products keep the cores busy during another's serial steps.
            parallel_iterations=2,
        )[1:]

    def _logits(self, features: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.nn.bias_add(features @ self._kernel, self._bias), self._wide)

    def add_scores(self, scores: tf.Tensor, normalizers: tf.Tensor) -> Any:
        """Adds in the wanted logits, and the block's part of each frame's log-sum-exp."""

        def step(numbers: Any, features: Any, columns: Any, is_here: Any, *state: Any) -> list[Any]:
            logits = self._logits(features)
            own = tf.where(is_here, tf.gather(logits, columns, batch_dims=1), 0)
            parts = [tf.gather(state[1], numbers), softmax.log_normalizers(logits)]
            return [
                tf.tensor_scatter_nd_add(state[0], numbers[:, None], own),
                tf.tensor_scatter_nd_update(
                    state[1], numbers[:, None], tf.reduce_logsumexp(parts, 0)
                ),
            ]

        return self._fold(step, [scores, normalizers])

    def gradients(self, upstream: tf.Tensor, normalizers: tf.Tensor, by_features: tf.Tensor) -> Any:
        """Adds to the features' gradient, and also returns those of the block's kernel and bias."""

        def step(numbers: Any, features: Any, columns: Any, is_here: Any, *sums: Any) -> list[Any]:
            own = tf.gather(upstream, numbers)
            divisors, weights = tf.gather(normalizers, numbers), -tf.reduce_sum(own, 1)
            rows = tf.range(self._chunk_frames)[:, None] + 0 * columns
            # The two terms nearly cancel in a trained model, so they meet before any rounding.
            by_logits = tf.tensor_scatter_nd_add(
                softmax.weighted(self._logits(features), divisors, weights),
                tf.stack([rows, columns], -1),
                tf.where(is_here, own, 0),
            )
            narrow = tf.cast(by_logits, features.dtype)
            part = tf.cast(tf.matmul(narrow, self._kernel, transpose_b=True), self._wide)
            return [
                tf.tensor_scatter_nd_add(sums[0], numbers[:, None], part),
                sums[1] + tf.cast(tf.matmul(features, narrow, transpose_a=True), self._wide),
                sums[2] + tf.raw_ops.BiasAddGrad(out_backprop=by_logits),
            ]

        zeros = [tf.zeros(tf.shape(x), self._wide) for x in (self._kernel, self._bias)]
        return self._fold(step, [by_features, *zeros])


def _ranges(kernel: tf.Tensor) -> Iterator[slice]:
    """Cuts the classes into even blocks, or leaves them whole if their number is unknown."""
    classes = checks.static_size(kernel, 1) or 0
    count = max(-(-classes // BLOCK_CLASSES), 1)
    for i in range(count):
        yield slice(classes * i // count, classes * (i + 1) // count or None)


def log_probs_of(
    classes: tf.Tensor, features: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, is_real: tf.Tensor
) -> tf.Tensor:
    """Returns `[B, T, S]` log-probabilities of each row's `[B, S]` classes, in at least float32.

    `features` is `[B, T, D]`. Frames outside the `[B, T]` mask are never read, and get zeros.
    """
    wide = checks.accumulator_type(features.dtype)

    @tf.custom_gradient
    def with_gradient(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
        features, kernel, bias = map(tf.stop_gradient, inputs)
        frames, slots = _Frames(features, classes, is_real), tf.shape(classes)[1]

        def block(part: slice, earlier: tf.Tensor) -> _Block:
            """Waits for the block before, so that only one holds memory at a time."""
            with tf.control_dependencies([earlier]):
                columns, offsets = (tf.cast(x[..., part], features.dtype) for x in (kernel, bias))
                return _Block(frames, columns, offsets, part.start)

        scores = tf.zeros([frames.total + 1, slots], wide)
        normalizers = tf.fill([frames.total + 1], tf.constant(-float("inf"), wide))
        for part in _ranges(kernel):
            scores, normalizers = block(part, scores).add_scores(scores, normalizers)
        shape = tf.concat([tf.shape(is_real), [slots]], 0)
        log_probs = tf.reshape((scores - normalizers[:, None])[:-1], shape)

        def backward(upstream: tf.Tensor) -> list[tf.Tensor]:
            flat = tf.reshape(tf.stop_gradient(upstream), [frames.total, slots])
            flat, parts = tf.pad(flat, [[0, 1], [0, 0]]), []
            # An infinite normaliser gives the spare frame a softmax of 0.
            divisors = tf.pad(normalizers[:-1], [[0, 1]], constant_values=float("inf"))
            by_features = tf.zeros([frames.total + 1, tf.shape(features)[2]], wide)
            for part in _ranges(kernel):
                current = block(part, by_features)
                with tf.control_dependencies([flat, by_features]):
                    by_features, *by_weights = current.gradients(flat, divisors, by_features)
                parts.append(by_weights)
            results = [by_features[:-1], *(tf.concat(x, -1) for x in zip(*parts, strict=True))]
            # This ties the results to their inputs, so that a second derivative raises an error
            # instead of being 0.
            link = tf.raw_ops.PreventGradient(
                input=tf.add_n([tf.cast(tf.reduce_sum(x[:0]), wide) for x in (upstream, *inputs)]),
                message="ctc_loss_from_features has no second derivative",
            )
            return [
                checks.with_shape(tf.cast(tf.reshape(result + link, tf.shape(x)), x.dtype), x.shape)
                for result, x in zip(results, inputs, strict=True)
            ]

        return tf.where(is_real[..., None], log_probs, 0), backward

    return with_gradient(features, kernel, bias)
