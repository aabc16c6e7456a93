"""The search of release 0.1.0, which pickles and `.keras` files of that release still run.

Their weights were chosen for its score, so moving them to today's would change their results.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_ctc_ops._modules import text_search
from tf_ctc_ops._modules.frames import Frames
from tf_ctc_ops._modules.text_search import State, Tables
from tf_ctc_ops._tf.checks import TensorLike
from tf_ctc_ops._tf.constants import Constants
from tf_ctc_ops._tf.library import ops
from tf_ctc_ops.numpy._decoder import weights
from tf_ctc_ops.numpy._vocabulary.alphabet import CASES, Alphabet, text_of
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary


class ModelFit(NamedTuple):
    unit: str
    case: str  # The tokens are folded to it before they are looked up.
    space_name: str  # The word for the separator, in a model of tokens.

    def spellings(self, vocabulary: Vocabulary) -> list[bytes]:
        def spell(token: str, piece: bytes) -> bytes:
            if self.unit == "token" and piece == b" ":
                return self.space_name.encode()
            text = token if self.unit == "token" and piece else text_of(piece)
            return CASES[self.case](text).encode(errors="surrogateescape")

        return list(map(spell, vocabulary.tokens, vocabulary._spellings))


class TextSearch(text_search.TextSearch):
    def __init__(self, vocabulary: Vocabulary, config: Mapping[str, Any]) -> None:
        """`config` has the options of a Keras layer."""
        fit = ModelFit(**config["fit"]) if config["fit"] else None
        alphabet = Alphabet(vocabulary)
        weight_of = {name: config[name] for name in weights.NAMES}
        state = {
            "vocabulary": vocabulary,
            "top_paths": config["top_paths"],
            "_input_kind": config["input_kind"],
            "fit": fit,
            "weights": weight_of,
            "hotwords": config["hotwords"],
            "thresholds": {
                name: math.inf if config[name] is None else config[name]
                for name in ("token_threshold", "beam_threshold")
            },
            "_attributes": {
                **{name: config[name] for name in ("beam_width", "top_paths")},
                "blank_index": vocabulary.blank_index,
                "has_word_boundary": alphabet.has_word_boundary,
                "tokens_are_words": fit is not None and fit.unit == "token",
            },
            "_arrays": {
                "weights": np.array(list(weight_of.values()), np.float32),
                "hotwords": np.array(list(config["hotwords"]), object),
                "boosts": np.array(list(config["hotwords"].values()), np.float32),
                "spellings": np.array(vocabulary._spellings, object),
                "model_spellings": np.array(fit.spellings(vocabulary) if fit else [], object),
                "no_tables": np.zeros(0, np.int64),
            },
        }
        self.__setstate__(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.alphabet, self.pronounces = Alphabet(self.vocabulary), False
        self._constants = Constants(state["_arrays"])

    def with_settings(
        self, state: State, hotwords: Any = None, hotword_boosts: Any = None, **given: Any
    ) -> State:
        if getattr(hotwords, "shape", None) is not None and len(hotwords.shape) > 1:
            raise _needs_a_new_decoder("hotwords for each row")
        state = super().with_settings(state, hotwords, hotword_boosts, **given)
        if hotwords is not None:
            state["hotwords"] = self.alphabet.fold_tensor(state["hotwords"])
        return state

    def _arguments(self, tables: Tables, state: State) -> dict[str, Any]:
        spellings = self._constants.tensors("spellings", "model_spellings")
        return {**self._common_arguments(tables, state), **spellings}

    def step(self, tables: Tables, state: State, frames: Frames) -> State:
        if not frames.is_padded:
            frames = frames._replace(logits=tf.RaggedTensor.from_row_lengths(*frames).to_tensor())
        beam, history = ops.tf_ctc_text_search_step(
            **frames.op_arguments(self.vocabulary, self._input_kind),
            **self.thresholds,
            **self._arguments(tables, state),
        )
        return {**state, "beam": beam, "history": history}

    def result(self, tables: Tables, state: State, final: TensorLike) -> dict[str, tf.Tensor]:
        outputs = ops.tf_ctc_text_search_result(final=final, **self._arguments(tables, state))
        return dict(outputs._asdict())

    def commit(self, tables: Tables, state: State, force: TensorLike) -> Any:
        raise _needs_a_new_decoder("commit")


def _needs_a_new_decoder(feature: str) -> ValueError:
    return ValueError(
        f"this decoder was stored by release 0.1.0, whose search has no {feature}; make a new one"
    )


tf.no_gradient("TfCtcTextSearchStep")
tf.no_gradient("TfCtcTextSearchResult")
