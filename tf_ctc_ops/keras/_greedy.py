"""Greedy decoding on any back end."""

import math
from typing import Any

from keras import ops

from tf_ctc_ops._tensorflow import backends
from tf_ctc_ops._tensorflow.labels import padded_greedy
from tf_ctc_ops._tensorflow.labels.padded_greedy import BestPath
from tf_ctc_ops.keras import _backend, _common, _input_kinds, _rows


def uses_stock_ops(backend: str) -> bool:
    return not _backend.IS_TENSORFLOW or backends.is_portable(backend, has_xla_kernel=False)


def best_path(
    frames: Any, lengths: Any, blank_index: int, softmax: bool, backend: str, is_probs: Any = False
) -> BestPath:
    """A row with bad values has no tokens and a NaN score.

    With stock ops, a `[B, 1]` `is_probs` exempts rows of probabilities from the softmax.
    """
    if not uses_stock_ops(backend):
        return padded_greedy.by_kernel(frames, lengths, blank_index, softmax)
    if _backend.IS_TENSORFLOW:
        frames = ops.stop_gradient(frames)
        return padded_greedy.portable(frames, lengths, blank_index, softmax, is_probs=is_probs)
    frames = _input_kinds.widened(ops.stop_gradient(frames))
    real, good = _common.real_frames(frames, lengths)
    best, peaks = ops.argmax(frames, -1), ops.max(frames, -1)
    if softmax:
        sums = ops.sum(ops.exp(frames - peaks[..., None]), -1)
        peaks = ops.where(is_probs, ops.log(peaks), -ops.log(sums))
    good = good & ~ops.any(ops.isnan(peaks) & real, 1)
    is_new = (best != _common.blank_class(frames, blank_index)) & (best != _rows.shift(best, -1))
    keep = real & is_new & good[:, None]
    score = ops.where(good, ops.sum(ops.where(real, peaks, 0), 1), math.nan)
    return BestPath(_rows.compact(best, keep), _rows.count(keep), score)
