"""Greedy and beam search decoders that return what `tf.nn`'s do."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks, tf_internals
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.labels import padded_greedy
from tf_ctc_ops._tensorflow.library import ops

tf.no_gradient("TfCtcCountErrors")
tf.no_gradient("TfCtcGreedyDecoder")
tf.no_gradient("TfCtcBeamSearchDecoder")


def _decoder_inputs(
    inputs: TensorLike, sequence_length: TensorLike, blank_index: int | None
) -> dict[str, Any]:
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind in "iubO":
        inputs = inputs.astype(np.float32)  # As tf.nn's decoders do.
    inputs = checks.as_frames("inputs", inputs)
    return {
        "inputs": inputs,
        "sequence_length": checks.as_lengths("sequence_length", sequence_length),
        "blank_index": checks.as_blank_index(
            -1 if blank_index is None else blank_index, checks.class_count(inputs)
        ),
        "Tscores": checks.accumulator_type(inputs.dtype),
    }


def beam_search(
    inputs: TensorLike, sequence_length: TensorLike, blank_index: int | None, **attributes: Any
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    if backends.compiling():
        raise ValueError(
            "the beam search cannot be compiled with XLA; call it outside the function that has "
            "jit_compile=True, or decode greedily"
        )
    with backends.kernel_placement():
        *parts, scores = ops.tf_ctc_beam_search_decoder(
            **_decoder_inputs(inputs, sequence_length, blank_index), **attributes
        )
    return [tf_internals.sparse_tensor(*path) for path in zip(*parts, strict=True)], scores


@checks.entry_point
def ctc_greedy_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    merge_repeated: bool = True,
    blank_index: int | None = None,
    *,
    backend: str = "auto",
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    """Takes each frame's best class, in place of `tf.nn.ctc_greedy_decoder`.

    >>> (decoded,), _ = ctc_greedy_decoder(tf.one_hot([[0], [0], [2], [0], [1]], 3), [5])
    >>> decoded.values.numpy().tolist()
    [0, 0, 1]

    Args:
        inputs: `[T, B, C]`; float16, bfloat16, float32 or float64. Ties go to the lowest class.
        sequence_length: `[B]`, the real frames of each row.
        merge_repeated: whether a run of one class gives one label.
        blank_index: the last class by default. Negative values count from the end.
        backend: `"native"` uses this package's kernel, and `"portable"` only stock ops. `"auto"`
            is native except under XLA.

    Returns:
        A list of one int64 `SparseTensor` of shape `[B, longest]`, and `[B, 1]` scores: minus
        the sum of each frame's largest input. A row with a NaN is empty and scores NaN.
    """
    checked = _decoder_inputs(inputs, sequence_length, blank_index)
    if not backends.is_portable(backend, has_xla_kernel=False):
        with backends.kernel_placement():
            *parts, scores = ops.tf_ctc_greedy_decoder(
                **checked, merge_repeated=bool(merge_repeated)
            )
        return [tf_internals.sparse_tensor(*parts)], scores
    batch_major = tf.transpose(tf.stop_gradient(checked["inputs"]), [1, 0, 2])
    tokens, length, score = padded_greedy.portable(
        batch_major, checked["sequence_length"], checked["blank_index"], False, merge_repeated
    )
    indices = tf.where(tokens >= 0)
    shape = tf.stack([tf.size(length), tf.maximum(tf.reduce_max(length), 0)])
    values = tf.cast(tf.gather_nd(tokens, indices), tf.int64)
    return [tf.SparseTensor(indices, values, tf.cast(shape, tf.int64))], -score[:, None]


@checks.entry_point
def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    *,
    blank_index: int | None = None,
    normalize: str = "softmax",
    token_threshold: float | None = None,
    beam_threshold: float | None = None,
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    """Runs a prefix beam search, in place of `tf.nn.ctc_beam_search_decoder`.

    Without thresholds, each frame extends every prefix by every class, sums the probabilities
    of equal prefixes, and keeps the best `beam_width`.

    >>> inputs = tf.math.log([[[0.4, 0.6]], [[0.4, 0.6]]])  # Greedy decoding finds nothing.
    >>> (best,), scores = ctc_beam_search_decoder(inputs, [2])
    >>> best.values.numpy().tolist(), round(float(tf.exp(scores[0, 0])), 2)
    ([0], 0.64)

    Args:
        inputs: `[T, B, C]`; float16, bfloat16, float32 or float64.
        sequence_length: `[B]`, the real frames of each row.
        beam_width: at most 65,536.
        top_paths: N, at most `beam_width` and 4,096.
        blank_index: the last class by default. Negative values count from the end.
        normalize: `"softmax"`; `"max"` subtracts only each frame's maximum; `"none"` takes the
            inputs as log-probabilities.
        token_threshold: skips classes more than this many nats below the frame's best.
        beam_threshold: drops prefixes more than this many nats below the best one.

    Returns:
        N int64 `SparseTensor`s of shape `[B, longest]`, best first, and `[B, N]`
        log-probabilities. Missing hypotheses are empty and score -inf; a row with a NaN is
        empty and scores NaN.

    Raises:
        tf.errors.InvalidArgumentError: for bad lengths, for a `beam_width` or `top_paths` past its
            limit, and for more paths than the beam is wide.
        ValueError, TypeError: for a wrong rank or dtype, or another wrong option.
    """
    checks.check_choice("normalize", normalize, ("softmax", "max", "none"))
    options = checks.beam_options(beam_width, top_paths, token_threshold, beam_threshold)
    return beam_search(inputs, sequence_length, blank_index, normalize=normalize, **options)
