"""The text search's options and its calls to the ops, for `Decoder` and the Keras layer."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import backends, checks, tf_internals
from tf_ctc_ops._base.checks import TensorLike
from tf_ctc_ops._base.library import ops
from tf_ctc_ops._lm import tables as lm_tables
from tf_ctc_ops._lm.language_model import LanguageModel
from tf_ctc_ops._search import functions as search_functions
from tf_ctc_ops._text import alphabet
from tf_ctc_ops._text.model_fit import LM_UNITS, ModelFit, fit_model
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary, check_classes

# docs/benchmarks.md says how these were chosen.
LM_WEIGHT = 0.5
WORD_BONUS = -2.5
UNKNOWN_PENALTY = 7.5
HOTWORD_BOOST = 6.0
TOKEN_THRESHOLD = 5.0
BEAM_THRESHOLD = 10.0

LARGEST_WEIGHT = 1e6

State: TypeAlias = dict[str, tf.Tensor]
Threshold: TypeAlias = float | Literal["auto"] | None
Hotwords: TypeAlias = Iterable[str] | Mapping[str, Any] | tf.Tensor

STATE_SPEC = {
    "beam": tf.TensorSpec([None, None], tf.int64),
    "history": tf.TensorSpec([None, None], tf.int32),
    "weights": tf.TensorSpec([3], tf.float32),
    "hotwords": tf.TensorSpec([None], tf.string),
    "boosts": tf.TensorSpec([None], tf.float32),
}


class Tables(NamedTuple):
    """Variables, or None. Their owner is what a checkpoint tracks."""

    language_model: Any
    lexicon: Any


def _weight(name: str, value: Any) -> float:
    number = checks.as_float(name, value)
    lowest = 0 if name == "lm_weight" else -LARGEST_WEIGHT
    if not lowest <= number <= LARGEST_WEIGHT:
        raise ValueError(
            f"{name} is {number}, but must be between {lowest:g} and {LARGEST_WEIGHT:g}"
        )
    return number


def _scalar(name: str, value: Any) -> Any:
    if not tf.is_tensor(value):
        return _weight(name, value)
    checks.check_rank(name, value, 0)
    return tf.cast(value, tf.float32)


def _check_state(state: Any) -> None:
    if not isinstance(state, Mapping) or not STATE_SPEC.keys() <= state.keys():
        raise TypeError(f"state must be a dict of {', '.join(STATE_SPEC)}, as start and step give")


def _threshold(value: Any, automatic: float | None) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value


def make_tables(vocabulary: Vocabulary, language_model: Any, lexicon: Any) -> Tables:
    """Eager tensors, for the search's owner to keep in variables."""
    if language_model is not None and not isinstance(language_model, LanguageModel):
        raise TypeError(
            f"language_model must be a LanguageModel, not {type(language_model).__name__}; "
            "see LanguageModel.from_arpa"
        )
    if lexicon is not None:
        with tf_internals.eager_mode():
            lexicon = ops.tf_ctc_build_lexicon(alphabet.Alphabet(vocabulary).lexicon(lexicon))
    return Tables(language_model and lm_tables.value_of(language_model._tables), lexicon)


class TextSearch:
    """The options are those of `Decoder`. `fit` and `words_hash` come from a stored search."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        tables: Tables,
        *,
        beam_width: int,
        top_paths: int,
        lm_weight: float,
        word_bonus: float | None,
        unknown_penalty: float,
        hotwords: Hotwords | None,
        token_threshold: Threshold,
        beam_threshold: Threshold,
        input_kind: str,
        lm_unit: str,
        fit: ModelFit | None = None,
        words_hash: int = 0,
    ) -> None:
        checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
        checks.check_choice("lm_unit", lm_unit, LM_UNITS)
        self.vocabulary, self.top_paths, self._input_kind = vocabulary, top_paths, input_kind
        self.alphabet, self.lm_unit = alphabet.Alphabet(vocabulary), lm_unit
        self.fit, self.words_hash, self._checksum = fit, words_hash, None
        self._arrays: dict[str, Any] = {}
        self._eager_constants: dict[str, tf.Tensor] = {}
        self._fit_to(tables.language_model)
        if word_bonus is None:
            word_bonus = WORD_BONUS if self.fit and self.fit.unit == "word" else 0.0
        given = {
            "lm_weight": lm_weight,
            "word_bonus": word_bonus,
            "unknown_penalty": unknown_penalty,
        }
        self.weights = {name: _weight(name, value) for name, value in given.items()}
        if tf.is_tensor(hotwords):
            hotwords = tf.get_static_value(hotwords)
        boosts = self._boosts_by_phrase(() if hotwords is None else hotwords)
        self.hotwords = {x: _weight(f"the boost of {x!r}", boost) for x, boost in boosts.items()}
        # A lexicon may allow only what the acoustic model finds very unlikely.
        has_lexicon = tables.lexicon is not None
        options = search_functions.beam_options(
            beam_width,
            top_paths,
            _threshold(token_threshold, None if has_lexicon else TOKEN_THRESHOLD),
            _threshold(beam_threshold, None if has_lexicon else BEAM_THRESHOLD),
        )
        self.thresholds = {
            name: options.pop(name) for name in ("token_threshold", "beam_threshold")
        }
        self._attributes = {
            **options,
            "blank_index": vocabulary.blank_index,
            "has_word_boundary": self.alphabet.has_word_boundary,
        }
        self._arrays |= {
            "weights": np.array(list(self.weights.values()), np.float32),
            "hotwords": np.array(list(self.hotwords), object),
            "boosts": np.array(list(self.hotwords.values()), np.float32),
            "spellings": np.array(vocabulary._spelling.pieces, object),
            "model_spellings": np.array(self.fit.spellings(vocabulary) if self.fit else [], object),
            "no_tables": np.zeros(0, np.int64),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1.0 pickled no record of the model that the fit was made for."""
        vars(self).update({"lm_unit": "auto", "words_hash": 0, "_checksum": None, **state})
        self._attributes.pop("tokens_are_words", None)

    def _fit_to(self, model: tf.Tensor | None) -> None:
        """Fits the tokens to the model, and again if restoring a checkpoint changed its words."""
        if model is None or not (checksum := lm_tables.view_of(model)[lm_tables.CHECKSUM_WORD]):
            return
        if checksum == self._checksum:
            return
        words_hash = lm_tables.words_hash(model)
        if self.fit is None or self.words_hash not in (0, words_hash):
            self.fit = fit_model(self.vocabulary, model, self.lm_unit)
            self._arrays["model_spellings"] = np.array(self.fit.spellings(self.vocabulary), object)
            self._eager_constants = {}
        self.words_hash, self._checksum = words_hash, checksum

    def _constant(self, name: str) -> tf.Tensor:
        array = self._arrays[name]
        dtype = tf.string if array.dtype == object else None
        if not tf.executing_eagerly():
            return tf.constant(array, dtype)
        if name not in self._eager_constants:
            with tf.device("CPU:0"):
                self._eager_constants[name] = tf.constant(array, dtype)
        return self._eager_constants[name]

    def _boosts_by_phrase(self, hotwords: Any) -> dict[str, Any]:
        phrases = self.alphabet.hotwords(hotwords)
        if isinstance(hotwords, Mapping):
            return dict(zip(phrases, hotwords.values(), strict=True))
        return dict.fromkeys(phrases, HOTWORD_BOOST)

    def _hotword_tensors(self, hotwords: Any, boosts: Any) -> State:
        if isinstance(hotwords, Mapping):
            if boosts is not None:
                raise ValueError("hotword_boosts is for hotwords that are not a dict")
            by_phrase = self._boosts_by_phrase(hotwords)
            phrases = tf.constant(list(by_phrase), tf.string)
            boosts = [_scalar(f"the boost of {p!r}", boost) for p, boost in by_phrase.items()]
        elif any(map(tf.is_tensor, tf.nest.flatten(hotwords))):
            phrases = tf.convert_to_tensor(hotwords)
            checks.check_dtype("hotwords", phrases, [tf.string])
            checks.check_rank("hotwords", phrases, 1)
            phrases = self.alphabet.fold_tensor(phrases)
        else:
            phrases = tf.constant(self.alphabet.hotwords(hotwords), tf.string)
        boosts = tf.cast(
            tf.convert_to_tensor(HOTWORD_BOOST if boosts is None else boosts), tf.float32
        )
        return {"hotwords": phrases, "boosts": tf.reshape(boosts, [-1])}

    def with_settings(
        self, state: State, hotwords: Any = None, hotword_boosts: Any = None, **weights: Any
    ) -> State:
        """The state, with the weights and hotwords that are not None."""
        _check_state(state)
        state = {name: state[name] for name in STATE_SPEC}
        if unknown := weights.keys() - self.weights.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        if any(value is not None for value in weights.values()):
            state["weights"] = tf.stack(
                [
                    state["weights"][i]
                    if weights.get(name) is None
                    else _scalar(name, weights[name])
                    for i, name in enumerate(self.weights)
                ]
            )
        if hotwords is not None:
            state.update(self._hotword_tensors(hotwords, hotword_boosts))
        elif hotword_boosts is not None:
            raise ValueError("hotword_boosts needs hotwords")
        return state

    def start(self, batch_size: TensorLike) -> State:
        if not tf.is_tensor(batch_size) and checks.as_int("batch_size", batch_size) < 0:
            raise ValueError(f"batch_size is {batch_size}, but must be at least 0")
        return {
            "beam": tf.zeros([batch_size, 0], tf.int64),
            "history": tf.zeros([batch_size, 0], tf.int32),
            **{name: self._constant(name) for name in ("weights", "hotwords", "boosts")},
        }

    def _arguments_for(self, tables: Tables, state: State) -> dict[str, Any]:
        if backends.compiling():
            raise ValueError(
                "text decoding cannot be compiled with XLA, which has no strings; "
                "call it outside the function that has jit_compile=True"
            )
        if isinstance(tables.language_model, tf.Variable):
            self._fit_to(lm_tables.value_of(tables.language_model))
        return {
            "tokens_are_words": self.fit is not None and self.fit.unit == "token",
            "model_words_hash": self.words_hash,
            **state,
            **{name: self._constant(name) for name in ("spellings", "model_spellings")},
            **{
                name: self._constant("no_tables") if variable is None else variable
                for name, variable in tables._asdict().items()
            },
            **self._attributes,
        }

    def step(self, tables: Tables, state: State, logits: tf.Tensor, lengths: Any) -> State:
        check_classes(self.vocabulary, checks.class_count(logits))
        if self._input_kind == "probs":
            logits = tf.math.log(tf.cast(logits, checks.accumulator_type(logits.dtype)))
        beam, history = ops.tf_ctc_text_search_step(
            logits=logits,
            lengths=checks.optional_lengths("lengths", lengths),
            normalize="softmax" if self._input_kind == "logits" else "none",
            **self.thresholds,
            **self._arguments_for(tables, state),
        )
        return {**state, "beam": beam, "history": history}

    def result(self, tables: Tables, state: State, final: TensorLike) -> Any:
        """The op's flat outputs."""
        return ops.tf_ctc_text_search_result(final=final, **self._arguments_for(tables, state))

    def decode(self, tables: Tables, logits: TensorLike, lengths: Any, **settings: Any) -> Any:
        logits = checks.as_frames("logits", logits)
        rows = checks.static_size(logits, 0)
        state = self.start(tf.shape(logits)[0] if rows is None else rows)
        state = self.step(tables, self.with_settings(state, **settings), logits, lengths)
        return self.result(tables, state, True)


tf.no_gradient("TfCtcTextSearchStep")
tf.no_gradient("TfCtcTextSearchResult")
tf.no_gradient("TfCtcScoreText")
