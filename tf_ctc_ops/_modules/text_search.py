"""The text search's options and its calls to the ops, for `Decoder` and the Keras layer."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from tf_ctc_ops._labels import functions as search_functions
from tf_ctc_ops._modules import hotwords as hotword_forms
from tf_ctc_ops._modules import tables as lm_tables
from tf_ctc_ops._modules.frames import Frames
from tf_ctc_ops._tf import backends, checks
from tf_ctc_ops._tf.checks import TensorLike
from tf_ctc_ops._tf.constants import Constants
from tf_ctc_ops._tf.library import ops
from tf_ctc_ops.numpy._decoder import lexicons, weights
from tf_ctc_ops.numpy._decoder.model_fit import LM_UNITS, Fit, fit_model
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

# docs/benchmarks.md says how these were chosen.
TOKEN_THRESHOLD = 5.0
BEAM_THRESHOLD = 10.0
BEAM_THRESHOLD_WITH_MODEL = 6.0

State: TypeAlias = dict[str, tf.Tensor]
Threshold: TypeAlias = float | Literal["auto"] | None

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


def checked_state(state: Any) -> State:
    if not isinstance(state, Mapping) or not STATE_SPEC.keys() <= state.keys():
        raise TypeError(f"state must be a dict of {', '.join(STATE_SPEC)}, as start and step give")
    return {name: state[name] for name in STATE_SPEC}


def _is_auto(threshold: Threshold) -> bool:
    return isinstance(threshold, str) and threshold == "auto"


def _decided(threshold: Any, automatic: float | None) -> Any:
    return automatic if _is_auto(threshold) else threshold


def make_tables(vocabulary: Vocabulary, language_model: Any, lexicon: Any) -> tuple[Tables, bool]:
    """Eager tensors for the search's owner to keep, and whether the lexicon has pronunciations."""
    if language_model is not None and not isinstance(language_model, LanguageModel):
        raise TypeError(
            f"language_model must be a LanguageModel, not {type(language_model).__name__}; "
            "see LanguageModel.from_file, from_arpa and from_text"
        )
    pronounces = False
    if lexicon is not None:
        lexicon, pronounces = lexicons.build_tables(lexicon, vocabulary)
    model = language_model and lm_tables.value_of(language_model._tables)
    return Tables(model, lexicon), pronounces


class TextSearch:
    """The options are those of `Decoder`. `fit` and `follows_lexicon` come from a stored search."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        tables: Tables,
        *,
        pronounces: bool,
        beam_width: int,
        top_paths: int,
        hotwords: hotword_forms.Hotwords | None,
        token_threshold: Threshold,
        beam_threshold: Threshold,
        input_kind: str,
        lm_unit: str,
        fit: Fit | None = None,
        follows_lexicon: bool = False,
        **given_weights: float | None,
    ) -> None:
        checks.check_choice("input_kind", input_kind, checks.INPUT_KINDS)
        checks.check_choice("lm_unit", lm_unit, LM_UNITS)
        self.vocabulary, self.top_paths, self._input_kind = vocabulary, top_paths, input_kind
        self.alphabet, self.pronounces = Alphabet(vocabulary), pronounces
        if fit is None and tables.language_model is not None:
            fit = fit_model(vocabulary, tables.language_model, lm_unit, pronounces)
        self.fit: Any = fit
        unit = None if fit is None else fit.unit
        self.weights = weights.with_defaults(given_weights, unit, self.alphabet.has_subwords)
        self.hotwords = hotword_forms.fixed_boosts(hotwords, self._hotword_alphabet())
        # A lexicon may allow only what the acoustic model finds very unlikely.
        has_lexicon = tables.lexicon is not None
        self.follows_lexicon = follows_lexicon or (has_lexicon and _is_auto(token_threshold))
        automatic = BEAM_THRESHOLD if fit is None else BEAM_THRESHOLD_WITH_MODEL
        options = search_functions.beam_options(
            beam_width,
            top_paths,
            _decided(token_threshold, TOKEN_THRESHOLD),
            _decided(beam_threshold, None if has_lexicon else automatic),
        )
        self.thresholds = {x: options.pop(x) for x in ("token_threshold", "beam_threshold")}
        self._attributes = {**options, "blank_index": vocabulary.blank_index}
        self._constants = Constants(
            {
                "weights": np.array(list(self.weights.values()), np.float32),
                "hotwords": np.array(list(self.hotwords), object),
                "boosts": np.array(list(self.hotwords.values()), np.float32),
                "spellings": np.array(vocabulary._spellings, object),
                "unit_words": np.array(fit.unit_words(vocabulary) if fit else [], object),
                "no_tables": np.zeros(0, np.int64),
            }
        )

    def _hotword_alphabet(self) -> Alphabet | None:
        return None if self.pronounces else self.alphabet

    def with_settings(
        self, state: State, hotwords: Any = None, hotword_boosts: Any = None, **given: Any
    ) -> State:
        """The state, with the weights and hotwords that are not None."""
        state = checked_state(state)
        if unknown := given.keys() - self.weights.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        if any(value is not None for value in given.values()):
            state["weights"] = tf.stack(
                [
                    state["weights"][i] if given.get(x) is None else weights.scalar(x, given[x])
                    for i, x in enumerate(weights.NAMES)
                ]
            )
        if hotwords is not None:
            state |= hotword_forms.as_vectors(hotwords, hotword_boosts, self._hotword_alphabet())
        elif hotword_boosts is not None:
            raise ValueError("hotword_boosts needs hotwords")
        return state

    def start(self, batch_size: TensorLike) -> State:
        if not tf.is_tensor(batch_size) and checks.as_int("batch_size", batch_size) < 0:
            raise ValueError(f"batch_size is {batch_size}, but must be at least 0")
        return {
            "beam": tf.zeros([batch_size, 0], tf.int64),
            "history": tf.zeros([batch_size, 0], tf.int32),
            **self._constants.tensors("weights", "hotwords", "boosts"),
        }

    def _common_arguments(self, tables: Tables, state: State) -> dict[str, Any]:
        if backends.compiling():
            raise ValueError(
                "text decoding cannot be compiled with XLA, which has no strings; "
                "call it outside the function that has jit_compile=True"
            )
        none = self._constants.tensors("no_tables")["no_tables"]
        given = {name: none if x is None else x for name, x in tables._asdict().items()}
        return {**state, **given, **self._attributes}

    def _arguments(self, tables: Tables, state: State) -> dict[str, Any]:
        return {
            **self._common_arguments(tables, state),
            **self._constants.tensors("spellings", "unit_words"),
            "unit": self.fit.unit if self.fit else "word",
        }

    def step(self, tables: Tables, state: State, frames: Frames) -> State:
        beam, history = ops.tf_ctc_decoder_step(
            follows_lexicon=self.follows_lexicon,
            **frames.op_arguments(self.vocabulary, self._input_kind),
            **self.thresholds,
            **self._arguments(tables, state),
        )
        return {**state, "beam": beam, "history": history}

    def result(self, tables: Tables, state: State, final: TensorLike) -> dict[str, tf.Tensor]:
        """The op's flat outputs."""
        outputs = ops.tf_ctc_decoder_result(final=final, **self._arguments(tables, state))
        return dict(outputs._asdict())

    def commit(
        self, tables: Tables, state: State, force: TensorLike
    ) -> tuple[dict[str, tf.Tensor], State]:
        arguments = {**self._arguments(tables, state), "top_paths": 1}
        outputs = ops.tf_ctc_decoder_commit(force=force, **arguments)._asdict()
        return outputs, {**state, **{x: outputs.pop(f"next_{x}") for x in ("beam", "history")}}

    def decode(self, tables: Tables, frames: Frames, **settings: Any) -> dict[str, tf.Tensor]:
        state = self.with_settings(self.start(frames.batch_size), **settings)
        return self.result(tables, self.step(tables, state, frames), True)


for _op in ("DecoderStep", "DecoderResult", "DecoderCommit", "ScoreText"):
    tf.no_gradient(f"TfCtc{_op}")
