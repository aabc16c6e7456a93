from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops import _arguments, _backend, _decoders, _greedy
from tf_ctc_ops._vocabulary import Vocabulary
from tf_ctc_ops.keras import _common


@_common.serializable
class CTCDecoder(_common.Layer):
    """Turns logits into tokens and, with a vocabulary, into text.

    Only greedy decoding without a vocabulary compiles with XLA. `supports_jit` tells Keras so.

    Args:
        vocabulary: a `Vocabulary`.
        beam_width: None decodes greedily.
        top_paths, token_threshold, beam_threshold: as for `ctc_beam_search_decoder`.
        blank_index: the vocabulary's, or else 0.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`.
        backend: `"portable"` decodes greedily with stock ops alone, as `"auto"` does under XLA.

    Call arguments:
        logits: `[B, T, C]`.
        lengths: `[B]` or `[B, 1]`; not needed after `MaskFrames`, or with a Keras mask.

    Returns:
        A dict of `tokens` `[B, T]` padded with -1, `length` `[B]`, `score` `[B]` and, with a
        vocabulary, `text` `[B]`. The score is the log-probability of the best path, or for a beam
        search of the transcript. With `top_paths` above 1, each has an axis N after B.
    """

    def __init__(
        self,
        vocabulary: Vocabulary | None = None,
        beam_width: int | None = None,
        *,
        top_paths: int = 1,
        token_threshold: float | None = None,
        beam_threshold: float | None = None,
        blank_index: int | None = None,
        input_kind: str = "logits",
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _arguments.check_choice("input_kind", input_kind, _arguments.INPUT_KINDS)
        _arguments.check_choice("backend", backend, _backend.BACKENDS)
        if beam_width is None and (top_paths, token_threshold, beam_threshold) != (1, None, None):
            raise ValueError("top_paths and the thresholds need a beam_width")
        if beam_width is not None:
            _decoders.beam_options(beam_width, top_paths, token_threshold, beam_threshold)
            if backend == "portable":
                raise ValueError('backend="portable" decodes only greedily; leave beam_width out')
        self._vocabulary = _common.as_vocabulary(vocabulary)
        self._blank_index = _common.blank_of(self._vocabulary, blank_index)
        self._beam_width, self._top_paths = beam_width, top_paths
        self._token_threshold, self._beam_threshold = token_threshold, beam_threshold
        self._input_kind, self._backend = input_kind, backend
        self.supports_jit = vocabulary is None and beam_width is None and backend != "native"

    def build(self, logits_shape: Any) -> None:
        _common.check_classes(self._vocabulary, logits_shape[-1])

    def call(self, logits: tf.Tensor, lengths: Any = None) -> dict[str, tf.Tensor]:
        logits, lengths = _common.read_frames(logits, lengths, self._blank_index, self._input_kind)
        _common.check_classes(self._vocabulary, _arguments.class_count(logits))
        blank = _arguments.as_blank_index(self._blank_index, _arguments.class_count(logits))
        if self._input_kind == "probs":
            logits = tf.math.log(tf.cast(logits, _arguments.accumulator_type(logits.dtype)))
        softmax = self._input_kind == "logits"
        if self._beam_width is None:
            result = _greedy.best_path(logits, lengths, blank, softmax, self._backend)._asdict()
        else:
            result = self._search(logits, lengths, self._beam_width, softmax)
        if self._vocabulary is not None:
            result["text"] = self._vocabulary.decode(result["tokens"])
        return result

    def _search(
        self, logits: tf.Tensor, lengths: tf.Tensor, width: int, softmax: bool
    ) -> dict[str, tf.Tensor]:
        paths, scores = _decoders.beam_search(
            logits,
            lengths,
            self._blank_index,
            time_major=False,
            normalize="softmax" if softmax else "none",
            **_decoders.beam_options(
                width, self._top_paths, self._token_threshold, self._beam_threshold
            ),
        )
        tokens, length = zip(*(_greedy.padded_to(path, logits) for path in paths), strict=True)
        result = {"tokens": tf.stack(tokens, 1), "length": tf.stack(length, 1), "score": scores}
        return result if self._top_paths > 1 else {name: x[:, 0] for name, x in result.items()}

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """The mask is used up here."""

    def compute_output_spec(self, logits: Any, lengths: Any = None) -> dict[str, keras.KerasTensor]:
        batch, frames, _ = logits.shape
        rows = (batch, self._top_paths) if self._top_paths > 1 else (batch,)
        spec = {
            "tokens": keras.KerasTensor((*rows, frames), "int32"),
            "length": keras.KerasTensor(rows, "int32"),
            "score": keras.KerasTensor(
                rows, _arguments.accumulator_type(tf.as_dtype(logits.dtype)).name
            ),
        }
        if self._vocabulary is not None:
            spec["text"] = keras.KerasTensor(rows, "string")
        return spec

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary": self._vocabulary and self._vocabulary.get_config(),
            "beam_width": self._beam_width,
            "top_paths": self._top_paths,
            "token_threshold": self._token_threshold,
            "beam_threshold": self._beam_threshold,
            "blank_index": self._blank_index,
            "input_kind": self._input_kind,
            "backend": self._backend,
        }
