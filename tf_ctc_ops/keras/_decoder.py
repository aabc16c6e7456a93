"""The Keras layer that decodes."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.modules.language_model import LanguageModel
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _input_kinds, _stored_tables
from tf_ctc_ops.keras._label_decoding import LabelDecoding
from tf_ctc_ops.keras._text_decoding import TextDecoding
from tf_ctc_ops.numpy._decoder import settings
from tf_ctc_ops.numpy._decoder.decoder import Decoder
from tf_ctc_ops.numpy._decoder.lexicons import Lexicon
from tf_ctc_ops.numpy._decoder.patterns import Pattern
from tf_ctc_ops.numpy._decoder.search import Threshold
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes

_GUIDES = ("language_model", "lexicon", "hotwords", "pattern")


def _check_backend(backend: str, has_vocabulary: bool, has_beam: bool) -> None:
    if not _backend.IS_TENSORFLOW and (has_vocabulary or has_beam):
        raise RuntimeError(
            "a CTCDecoder with a vocabulary or a beam_width needs KERAS_BACKEND=tensorflow, "
            f"since {_backend.NAME} has no strings. Load the trained model there, or pass the "
            "logits to a tf_ctc_ops.Decoder, or greedy tokens to Vocabulary.decode"
        )
    checks.check_choice("backend", backend, backends.BACKENDS)
    if has_beam and backend == "portable":
        raise ValueError('backend="portable" decodes only greedily; leave beam_width out')


@_common.serializable
class CTCDecoder(_common.Layer):
    """Turns logits into tokens and, with a vocabulary, into text.

    Only greedy decoding without a vocabulary compiles with XLA. `supports_jit` tells Keras so.
    It is also all that runs on JAX and PyTorch, which have no strings.

    Args:
        vocabulary: a `Vocabulary`.
        beam_width: None decodes greedily.
        top_paths, token_threshold, beam_threshold, language_model, lm_weight, word_bonus,
            unknown_penalty, lexicon, hotwords, pattern, calibration, lm_unit: as for `Decoder`,
            whose search the layer runs if it has a vocabulary and a `beam_width`. One default
            differs: without a language model, a lexicon, hotwords or a pattern, `"auto"` thresholds
            prune nothing.
        return_confidence: whether that search also returns `Decoder`'s `confidence`.
        blank_index: the vocabulary's, or else 0.
        input_kind: as for `CTCLoss`.
        backend: `"portable"` decodes greedily with stock ops alone, as `"auto"` does under XLA.

    Call arguments:
        logits: `[B, T, C]`.
        lengths: `[B]` or `[B, 1]`; not needed after `MaskFrames`, or with a Keras mask.
        hotwords, hotword_boosts, pattern, row_patterns: as in a call of `Decoder`. They replace
            the layer's own.

    Returns:
        A dict of `tokens` `[B, T]` padded with -1, `length` `[B]`, `score` `[B]` and, with a
        vocabulary, `text` `[B]`. The score is the log-probability of the best path, or for a beam
        search of the transcript, or `Decoder`'s score. With `top_paths` above 1, each has an axis N
        after B.
    """

    def __init__(
        self,
        vocabulary: Vocabulary | None = None,
        beam_width: int | None = None,
        *,
        top_paths: int = 1,
        token_threshold: Threshold = "auto",
        beam_threshold: Threshold = "auto",
        language_model: LanguageModel | None = None,
        lm_weight: float | None = None,
        word_bonus: float | None = None,
        unknown_penalty: float | None = None,
        lexicon: Lexicon | None = None,
        hotwords: settings.Hotwords = None,
        pattern: Pattern = None,
        calibration: Sequence[float] | None = None,
        return_confidence: bool = False,
        lm_unit: str = "auto",
        blank_index: int | None = None,
        input_kind: str = "auto",
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        stored = kwargs.pop("stored_tables", None)
        super().__init__(**kwargs)
        _check_backend(backend, vocabulary is not None, beam_width is not None)
        self._vocabulary = _common.as_vocabulary(vocabulary)
        self._blank_index = _common.blank_of(self._vocabulary, blank_index)
        _input_kinds.checked(input_kind)
        self._input_kind, self._backend = input_kind, backend
        self._return_confidence = bool(return_confidence)
        self.supports_jit = vocabulary is None and beam_width is None and backend != "native"
        text_options: dict[str, Any] = {
            "language_model": language_model,
            "lm_weight": lm_weight,
            "word_bonus": word_bonus,
            "unknown_penalty": unknown_penalty,
            "lexicon": lexicon,
            "hotwords": hotwords,
            "pattern": pattern,
            "calibration": calibration,
            "lm_unit": lm_unit,
        }
        is_guided = any(text_options[name] is not None for name in _GUIDES)
        self._beam: dict[str, Any] = {"beam_width": beam_width, "top_paths": top_paths}
        for name, x in ("token_threshold", token_threshold), ("beam_threshold", beam_threshold):
            self._beam[name] = None if x == "auto" and not is_guided else x
        self._decoding: LabelDecoding | TextDecoding
        if self._vocabulary is not None and beam_width is not None:
            options = text_options | self._beam | {"input_kind": input_kind}
            self._hold(TextDecoding.from_options(self, self._vocabulary, stored, **options))
        elif is_guided or return_confidence or calibration is not None or word_bonus is not None:
            raise ValueError(
                "a language model, a lexicon, hotwords, a pattern, confidence and a word bonus "
                "need a vocabulary and a beam_width"
            )
        else:
            self._decoding = self._label_decoding()

    def _label_decoding(self) -> LabelDecoding:
        width, *others = self._beam.values()
        if width is None and others != [1, None, None]:
            raise ValueError("top_paths and the thresholds need a beam_width")
        beam = None if width is None else checks.beam_options(width, *others)
        return LabelDecoding(self._blank_index, self._input_kind, self._backend, beam)

    def _hold(self, decoding: TextDecoding) -> None:
        self._decoding = decoding
        # TensorFlow's checkpoints know the tables by these two names.
        self._model_tables, self._lexicon_tables = decoding.weights

    @classmethod
    def from_decoder(
        cls, decoder: Decoder, *, return_confidence: bool = False, **kwargs: Any
    ) -> "CTCDecoder":
        """A layer that searches exactly as a `Decoder` does, such as a calibrated or a loaded one.

        Args:
            decoder: one of either side. Its language model and lexicon become the layer's weights.
            return_confidence: as for the constructor.
            **kwargs: Keras's own, such as `name`.
        """
        if not isinstance(decoder, Decoder):
            raise TypeError(f"decoder must be a tf_ctc_ops.Decoder, not {type(decoder).__name__}")
        decided, vocabulary = decoder._search, Vocabulary._of(decoder.vocabulary)
        layer = cls(
            vocabulary,
            decided.beam_width,
            top_paths=decided.top_paths,
            input_kind=decided.input_kind,
            return_confidence=return_confidence,
            **kwargs,
        )
        lexicon = None if decoder._lexicon is None else decoder._lexicon_array()
        layer._hold(TextDecoding(layer, vocabulary, decided, decoder._language_model, lexicon))
        return layer

    def load_own_variables(self, store: Any) -> None:
        _stored_tables.load_weights(self, store)

    def build(self, logits_shape: Any) -> None:
        check_classes(self._vocabulary, logits_shape[-1])

    def call(
        self,
        logits: Any,
        lengths: Any = None,
        hotwords: Any = None,
        hotword_boosts: Any = None,
        pattern: Any = None,
        row_patterns: Any = None,
    ) -> dict[str, Any]:
        logits, lengths = _common.read_frames(logits, lengths, self._blank_index, self._input_kind)
        check_classes(self._vocabulary, _common.static_size(logits, 2))
        given = {
            "hotwords": hotwords,
            "hotword_boosts": hotword_boosts,
            "pattern": pattern,
            "row_patterns": row_patterns,
        }
        if isinstance(self._decoding, TextDecoding):
            result = self._decoding(logits, lengths, **given)
        elif any(x is not None for x in given.values()):
            raise ValueError(
                "hotwords and patterns need a layer that is made with a vocabulary and a beam_width"
            )
        else:
            result = self._decoding(logits, lengths)
            if self._vocabulary is not None:
                result["text"] = self._vocabulary.decode(result["tokens"])
        if not self._return_confidence:
            result.pop("confidence", None)
        if self._beam["beam_width"] is not None and self._beam["top_paths"] == 1:
            return {name: x[:, 0] for name, x in result.items()}
        return result

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """The mask is used up here."""

    def compute_output_spec(
        self,
        logits: Any,
        lengths: Any = None,
        hotwords: Any = None,
        hotword_boosts: Any = None,
        pattern: Any = None,
        row_patterns: Any = None,
    ) -> dict[str, keras.KerasTensor]:
        batch, frames, _ = logits.shape
        paths = self._beam["top_paths"]
        rows = (batch, paths) if paths > 1 else (batch,)
        spec = {
            "tokens": keras.KerasTensor((*rows, frames), "int32"),
            "length": keras.KerasTensor(rows, "int32"),
            "score": keras.KerasTensor(
                rows, checks.accumulator_type(tf.as_dtype(logits.dtype)).name
            ),
        }
        if self._vocabulary is not None:
            spec["text"] = keras.KerasTensor(rows, "string")
        if self._return_confidence:
            spec["confidence"] = keras.KerasTensor(rows, "float32")
        return spec

    def get_config(self) -> dict[str, Any]:
        config = {
            **super().get_config(),
            "vocabulary": self._vocabulary and self._vocabulary.get_config(),
            **self._beam,
            "blank_index": self._blank_index,
            "input_kind": self._input_kind,
            "backend": self._backend,
        }
        if isinstance(self._decoding, TextDecoding):
            config |= self._decoding.config() | {"return_confidence": self._return_confidence}
        return config
