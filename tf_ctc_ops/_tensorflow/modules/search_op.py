"""Runs a text search as an op, for `Decoder` and for the Keras layer."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.constants import Constants
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.modules import frames, row_settings, setting_tensors
from tf_ctc_ops.numpy._decoder import settings
from tf_ctc_ops.numpy._decoder.search import Search
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

State: TypeAlias = dict[str, tf.Tensor]

STATE_SPEC = {
    "beam": tf.TensorSpec([None, None], tf.int64),
    "history": tf.TensorSpec([None, None], tf.int32),
    "weights": tf.TensorSpec([3], tf.float32),
    "hotwords": tf.TensorSpec([None], tf.string),
    "boosts": tf.TensorSpec([None], tf.float32),
    "hotword_splits": tf.TensorSpec([None], tf.int64),
    "patterns": tf.TensorSpec([None], tf.string),
    "pattern_splits": tf.TensorSpec([None], tf.int64),
}
_RELEASED_KEYS = frozenset(("beam", "history", "weights", "hotwords", "boosts"))
_SETTINGS = tuple(name for name in STATE_SPEC if name not in ("beam", "history"))


def checked_state(state: Any) -> State:
    if isinstance(state, Mapping) and state.keys() & STATE_SPEC.keys() == _RELEASED_KEYS:
        state = row_settings.from_released_state(state)
    if not isinstance(state, Mapping) or not STATE_SPEC.keys() <= state.keys():
        raise TypeError(f"state must be a dict of {', '.join(STATE_SPEC)}, as start and step give")
    return {name: state[name] for name in STATE_SPEC}


def next_state(state: State, outputs: Mapping[str, tf.Tensor]) -> State:
    return {name: outputs.get(f"next_{name}", value) for name, value in state.items()}


@functools.lru_cache(8)
def _eager_new_streams(batch_size: int) -> State:
    with tf.device("CPU:0"):
        return _new_streams(batch_size)


def _new_streams(batch_size: TensorLike) -> State:
    return {
        "beam": tf.zeros([batch_size, 0], tf.int64),
        "history": tf.zeros([batch_size, 0], tf.int32),
    }


def _weight(name: str, value: Any) -> Any:
    """A tensor is left for the op to check."""
    if not tf.is_tensor(value):
        return settings.checked(name, value)
    checks.check_rank(name, value, 0)
    return tf.cast(value, tf.float32)


class SearchOp:
    def __init__(self, vocabulary: Vocabulary, search: Search) -> None:
        self._search, self._alphabet = search, vocabulary._alphabet()
        self._constants = Constants(
            {
                # The op takes the hotwords and the pattern from the state.
                "head": dataclasses.replace(search, hotwords=[]).head(vocabulary),
                "weights": np.array(list(search.weights.values()), np.float32),
                "hotwords": np.array([phrase for phrase, _ in search.hotwords], object),
                "boosts": np.array([boost for _, boost in search.hotwords], np.float32),
                "hotword_splits": np.zeros(0, np.int64),
                "patterns": np.array([search.pattern], object),
                "pattern_splits": np.zeros(0, np.int64),
                "no_tables": np.zeros(0, np.int64),
            }
        )

    def start(self, batch_size: TensorLike, **given: Any) -> State:
        is_number = isinstance(batch_size, int) or not tf.is_tensor(batch_size)
        if is_number and checks.as_int("batch_size", batch_size) < 0:
            raise ValueError(f"batch_size is {batch_size}, but must be at least 0")
        is_reusable = isinstance(batch_size, int) and tf.executing_eagerly()
        streams = (_eager_new_streams if is_reusable else _new_streams)(batch_size)
        return self._with_settings(streams | self._constants.tensors(*_SETTINGS), **given)

    def reset(self, state: State, rows: tf.Tensor) -> State:
        state = {name: tf.convert_to_tensor(value) for name, value in state.items()}
        rows = tf.reshape(rows, [tf.shape(state["beam"])[0]])
        # A row of zeros is a stream that has not begun.
        zeroed = {
            x: tf.where(rows[:, None], tf.zeros_like(state[x]), state[x])
            for x in ("beam", "history")
        }
        own = self._constants.tensors(*_SETTINGS)
        for setting in row_settings.HOTWORDS, row_settings.PATTERNS:
            state |= setting.reset(state, own, rows)
        return state | zeroed

    def with_settings(self, state: State, **given: Any) -> State:
        """The state, with the settings that are not None."""
        return self._with_settings(checked_state(state), **given)

    def _with_settings(
        self,
        state: State,
        hotwords: Any = None,
        hotword_boosts: Any = None,
        pattern: Any = None,
        row_patterns: Any = None,
        **weights: Any,
    ) -> State:
        if row_patterns is not None:
            rows = tf.shape(state["beam"])[0]
            state |= setting_tensors.of_row_patterns(
                row_patterns, pattern, self._search.pattern, self._alphabet, rows
            )
        elif pattern is not None:
            state |= setting_tensors.of_pattern(pattern, self._alphabet)
        if given := settings.given_weights(weights):
            state["weights"] = tf.stack(
                [
                    _weight(x, given[x]) if x in given else state["weights"][i]
                    for i, x in enumerate(settings.WEIGHTS)
                ]
            )
        if hotwords is not None:
            state |= setting_tensors.of_hotwords(
                hotwords, hotword_boosts, None if self._search.pronounces else self._alphabet
            )
        elif hotword_boosts is not None:
            raise ValueError("hotword_boosts needs hotwords")
        return state

    def run(
        self,
        tables: tuple[Any, Any],
        state: State,
        mode: str,
        flag: Any,
        batch: frames.Frames | None = None,
    ) -> dict[str, tf.Tensor]:
        """Gives the outputs of TfCtcSearchText. `tables` are the model's and the lexicon's."""
        frames.refuse_xla("text decoding")
        constants = self._constants.tensors("head", "no_tables")
        model, lexicon = (constants["no_tables"] if x is None else x for x in tables)
        outputs = ops.tf_ctc_search_text(
            **state,
            head=constants["head"],
            flag=flag,
            language_model=model,
            lexicon=lexicon,
            logits=[batch.logits] if batch else [],
            lengths=batch.lengths if batch else [],
            keeper=self._constants.keeper(),
            mode=mode,
            top_paths=1 if mode == "commit" else self._search.top_paths,
        )
        return dict(outputs._asdict())

    def decode(
        self, tables: tuple[Any, Any], batch: frames.Frames, **given: Any
    ) -> dict[str, tf.Tensor]:
        return self.run(tables, self.start(batch.batch_size, **given), "read", True, batch)


for _op in (
    "SearchText",
    "Decode",
    "DecoderStep",
    "DecoderResult",
    "DecoderCommit",
    "TextSearchStep",
    "TextSearchResult",
):
    tf.no_gradient(f"TfCtc{_op}")
