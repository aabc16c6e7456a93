"""The Keras layer that decodes."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops import _migrations
from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.labels import functions as search_functions
from tf_ctc_ops._tensorflow.labels import padded_greedy
from tf_ctc_ops._tensorflow.modules import tables
from tf_ctc_ops._tensorflow.modules.frames import Frames
from tf_ctc_ops._tensorflow.modules.language_model import LanguageModel
from tf_ctc_ops._tensorflow.modules.search_op import SearchOp
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _greedy, _input_kinds, _stored_tables
from tf_ctc_ops.numpy._decoder import search, settings
from tf_ctc_ops.numpy._decoder.decoder import Decoder
from tf_ctc_ops.numpy._decoder.lexicons import Lexicon
from tf_ctc_ops.numpy._decoder.patterns import Pattern
from tf_ctc_ops.numpy._decoder.search import Search, Threshold
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes

# A configuration has these fields of a search under "stored_tables", since they are no arguments.
_DECIDED = ("version", "fit", "pronounces", "follows_lexicon")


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
        hotwords, hotword_boosts, pattern: as in a call of `Decoder`; they replace the layer's own.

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
        if not _backend.IS_TENSORFLOW and (vocabulary is not None or beam_width is not None):
            raise RuntimeError(
                "a CTCDecoder with a vocabulary or a beam_width needs KERAS_BACKEND=tensorflow, "
                f"since {_backend.NAME} has no strings. Load the trained model there, or pass the "
                "logits to a tf_ctc_ops.Decoder, or greedy tokens to Vocabulary.decode"
            )
        _input_kinds.checked(input_kind)
        checks.check_choice("backend", backend, backends.BACKENDS)
        self._vocabulary = _common.as_vocabulary(vocabulary)
        self._blank_index = _common.blank_of(self._vocabulary, blank_index)
        self._beam_width, self._top_paths = beam_width, top_paths
        self._input_kind, self._backend = input_kind, backend
        self.supports_jit = vocabulary is None and beam_width is None and backend != "native"

        guided = any(guide is not None for guide in (language_model, lexicon, hotwords, pattern))
        if not guided:
            token_threshold = None if token_threshold == "auto" else token_threshold
            beam_threshold = None if beam_threshold == "auto" else beam_threshold
        self._thresholds: dict[str, Any] = {
            "token_threshold": token_threshold,
            "beam_threshold": beam_threshold,
        }
        self._return_confidence = bool(return_confidence)
        rates = return_confidence or calibration is not None
        if (guided or rates or word_bonus is not None) and (
            vocabulary is None or beam_width is None
        ):
            raise ValueError(
                "a language model, a lexicon, hotwords, a pattern, confidence and a word bonus "
                "need a vocabulary and a beam_width"
            )
        if beam_width is None and (top_paths, token_threshold, beam_threshold) != (1, None, None):
            raise ValueError("top_paths and the thresholds need a beam_width")
        if beam_width is not None and backend == "portable":
            raise ValueError('backend="portable" decodes only greedily; leave beam_width out')

        self._search: Search | None = None
        if beam_width is None:
            return
        if self._vocabulary is None:
            self._beam_options = checks.beam_options(
                beam_width, top_paths, token_threshold, beam_threshold
            )
            return
        weights: dict[str, Any] = dict(
            zip(settings.WEIGHTS, (lm_weight, word_bonus, unknown_penalty), strict=True)
        )
        options: dict[str, Any] = {
            "beam_width": beam_width,
            "top_paths": top_paths,
            **self._thresholds,
        }
        options |= {
            "hotwords": hotwords,
            "pattern": pattern,
            "calibration": calibration,
            "input_kind": input_kind,
        }
        model = None if language_model is None else LanguageModel._of(language_model)
        if stored:
            config = _migrations.search_config(
                options | stored | {"weights": weights}, self._vocabulary
            )
            self._search, lexicon_tables = Search.from_config(config), None
        else:
            self._search, lexicon_tables = search.decide(
                self._vocabulary,
                model,
                checks.beam_options,
                lexicon=lexicon,
                lm_unit=lm_unit,
                **options,
                **weights,
            )
        self._start_search(self._search, model, lexicon_tables, stored)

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
        decided, model = decoder._search, decoder._language_model
        layer = cls(
            Vocabulary._of(decoder.vocabulary),
            decided.beam_width,
            top_paths=decided.top_paths,
            input_kind=decided.input_kind,
            return_confidence=return_confidence,
            **kwargs,
        )
        lexicon = None if decoder._lexicon is None else decoder._lexicon_array()
        layer._start_search(decided, None if model is None else LanguageModel._of(model), lexicon)
        return layer

    def _start_search(
        self, decided: Search, model: LanguageModel | None, lexicon: Any, stored: Any = None
    ) -> None:
        """`stored` has the sizes of the tables that a file is about to give."""
        assert self._vocabulary is not None
        self._search, self._op = decided, SearchOp(self._vocabulary, decided)
        given = {"language_model": model and tables.value_of(model._tables), "lexicon": lexicon}
        self._model_tables, self._lexicon_tables = (
            _stored_tables.add_weight(self, name, value, stored[name] if stored else 0)
            for name, value in given.items()
        )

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
    ) -> dict[str, Any]:
        logits, lengths = _common.read_frames(logits, lengths, self._blank_index, self._input_kind)
        check_classes(self._vocabulary, _common.static_size(logits, 2))
        if self._search is not None:
            return self._search_text(
                logits, lengths, hotwords=hotwords, hotword_boosts=hotword_boosts, pattern=pattern
            )
        is_probs = False
        if self._input_kind == "auto":
            if self._beam_width is None and _greedy.uses_stock_ops(self._backend):
                # The best path is the same for either kind, so nothing has to be converted.
                real, _ = _common.real_frames(logits, lengths)
                is_probs = _input_kinds.holds_probabilities(logits, real, "auto")[:, 0]
            else:
                logits = _as_logits(logits, lengths)
        if any(x is not None for x in (hotwords, hotword_boosts, pattern)):
            raise ValueError(
                "hotwords and patterns need a layer that is made with a vocabulary and a beam_width"
            )
        blank = checks.as_blank_index(self._blank_index, _common.static_size(logits, 2))
        if self._input_kind == "probs":
            logits = keras.ops.log(_input_kinds.widened(logits))
        softmax = self._input_kind in ("logits", "auto")
        if self._beam_width is None:
            path = _greedy.best_path(logits, lengths, blank, softmax, self._backend, is_probs)
            result = path._asdict()
        else:
            result = self._search_labels(logits, lengths, softmax)
        if self._vocabulary is not None:
            result["text"] = self._vocabulary.decode(result["tokens"])
        return result

    def _search_labels(
        self, logits: tf.Tensor, lengths: tf.Tensor, softmax: bool
    ) -> dict[str, tf.Tensor]:
        paths, scores = search_functions.beam_search(
            logits,
            lengths,
            self._blank_index,
            time_major=False,
            normalize="softmax" if softmax else "none",
            **self._beam_options,
        )
        tokens, length = zip(
            *(padded_greedy.padded_to(path, logits) for path in paths), strict=True
        )
        result = {"tokens": tf.stack(tokens, 1), "length": tf.stack(length, 1), "score": scores}
        return self._squeezed(result)

    def _search_text(
        self, logits: tf.Tensor, lengths: tf.Tensor, **given: Any
    ) -> dict[str, tf.Tensor]:
        model, lexicon = (
            None if x is None else x.value for x in (self._model_tables, self._lexicon_tables)
        )
        found = self._op.decode((model, lexicon), Frames(logits, [lengths]), **given)
        rows = tf.RaggedTensor.from_row_splits(
            found["tokens"], found["token_splits"], validate=False
        )
        batch, frames = tf.shape(logits)[0], tf.shape(logits)[1]
        tokens = rows.to_tensor(-1, shape=[batch * self._top_paths, frames])
        result = {
            "tokens": tf.reshape(tokens, [batch, self._top_paths, frames]),
            "length": tf.reshape(tf.cast(rows.row_lengths(), tf.int32), [batch, self._top_paths]),
            "score": tf.cast(found["score"], checks.accumulator_type(logits.dtype)),
            "text": found["text"],
        }
        if self._return_confidence:
            result["confidence"] = found["confidence"]
        return self._squeezed(result)

    def _squeezed(self, result: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return result if self._top_paths > 1 else {name: x[:, 0] for name, x in result.items()}

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """The mask is used up here."""

    def compute_output_spec(
        self,
        logits: Any,
        lengths: Any = None,
        hotwords: Any = None,
        hotword_boosts: Any = None,
        pattern: Any = None,
    ) -> dict[str, keras.KerasTensor]:
        batch, frames, _ = logits.shape
        rows = (batch, self._top_paths) if self._top_paths > 1 else (batch,)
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
        return {
            **super().get_config(),
            "vocabulary": self._vocabulary and self._vocabulary.get_config(),
            "beam_width": self._beam_width,
            "top_paths": self._top_paths,
            **self._thresholds,
            "blank_index": self._blank_index,
            "input_kind": self._input_kind,
            "backend": self._backend,
            **self._text_config(),
        }

    def _text_config(self) -> dict[str, Any]:
        if self._search is None:
            return {}
        config = self._search.config()
        stored = {name: config.pop(name) for name in _DECIDED}
        for name, x in (("language_model", self._model_tables), ("lexicon", self._lexicon_tables)):
            stored[name] = 0 if x is None else x.shape[0]
        return {
            **config.pop("weights"),
            **config,
            "return_confidence": self._return_confidence,
            "stored_tables": stored,
        }
