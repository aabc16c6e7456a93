"""The decoding of `CTCDecoder` that compares labels, and knows nothing about text."""

from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.labels import functions, padded_greedy
from tf_ctc_ops.keras import _common, _greedy, _input_kinds


def _as_logits(frames: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Converts the rows of probabilities. For logits, it nearly always reads one frame."""

    def converted() -> tf.Tensor:
        real, _ = _common.real_frames(frames, lengths)
        is_probs = _input_kinds.holds_probabilities(frames, real, "auto")
        return tf.cond(
            tf.reduce_any(is_probs),
            lambda: _input_kinds.as_logits(frames, real, is_probs),
            lambda: frames,
        )

    may_be_probs = tf.reduce_any(tf.reduce_all(frames[:, :1] >= 0, [1, 2]))
    return checks.with_shape(tf.cond(may_be_probs, converted, lambda: frames), frames.shape)


class LabelDecoding:
    """It is greedy, unless it has the options of a beam search."""

    def __init__(
        self, blank_index: int, input_kind: str, backend: str, beam_options: dict[str, Any] | None
    ) -> None:
        self._blank_index, self._input_kind, self._backend = blank_index, input_kind, backend
        self._beam_options = beam_options

    def __call__(self, logits: Any, lengths: Any) -> dict[str, Any]:
        """The results of a beam search have an axis for its paths."""
        is_probs = False
        if self._input_kind == "auto":
            if self._beam_options is None and _greedy.uses_stock_ops(self._backend):
                # The best path is the same for either kind, so nothing has to be converted.
                real, _ = _common.real_frames(logits, lengths)
                is_probs = _input_kinds.holds_probabilities(logits, real, "auto")[:, 0]
            else:
                logits = _as_logits(logits, lengths)
        blank = checks.as_blank_index(self._blank_index, _common.static_size(logits, 2))
        if self._input_kind == "probs":
            logits = keras.ops.log(_input_kinds.widened(logits))
        softmax = self._input_kind in ("logits", "auto")
        if self._beam_options is None:
            path = _greedy.best_path(logits, lengths, blank, softmax, self._backend, is_probs)
            return path._asdict()
        paths, scores = functions.beam_search(
            logits,
            lengths,
            self._blank_index,
            time_major=False,
            normalize="softmax" if softmax else "none",
            **self._beam_options,
        )
        tokens, length = zip(*(padded_greedy.padded_to(x, logits) for x in paths), strict=True)
        return {"tokens": tf.stack(tokens, 1), "length": tf.stack(length, 1), "score": scores}
