"""The settings of a stream's state that may differ by row: its hotwords and its patterns."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

Tensors = dict[str, tf.Tensor]


class RowSetting(NamedTuple):
    """Names the tensors of one setting.

    Attributes:
        values: vectors with an entry for each hotword, or for each pattern.
        splits: the `B + 1` row splits of those vectors. It is empty if they hold for all rows.
    """

    values: tuple[str, ...]
    splits: str

    def for_all_rows(self, *values: tf.Tensor) -> Tensors:
        return self.by_row(tf.constant([], tf.int64), *values)

    def by_row(self, splits: tf.Tensor, *values: tf.Tensor) -> Tensors:
        return dict(zip(self.values, values, strict=True)) | {self.splits: splits}

    def reset(self, state: Tensors, own: Mapping[str, tf.Tensor], rows: tf.Tensor) -> Tensors:
        """Where the setting differs by row, `rows` get the decoder's `own` values again."""

        def replaced() -> Tensors:
            splits, count = state[self.splits], tf.size(own[self.values[0]], tf.int64)
            # The decoder's own values go behind all the others.
            starts = tf.where(rows, splits[-1], splits[:-1])
            places = tf.ragged.range(starts, tf.where(rows, starts + count, splits[1:]))
            values = (
                tf.gather(tf.concat([state[x], own[x]], 0), places.values) for x in self.values
            )
            return self.by_row(places.row_splits, *values)

        kept = {name: state[name] for name in (*self.values, self.splits)}
        if state[self.splits].shape.num_elements() == 0:
            return kept  # The other branch could not even be traced.
        return dict(tf.cond(tf.size(state[self.splits]) > 0, replaced, lambda: kept))


HOTWORDS = RowSetting(("hotwords", "boosts"), "hotword_splits")
PATTERNS = RowSetting(("patterns",), "pattern_splits")


def from_released_state(state: Mapping[str, tf.Tensor]) -> Tensors:
    """Up to release 0.3.0, a state had both settings in `hotwords`.

    The patterns came last, each behind a control character that said whether it was for one row.
    Another control character ended each row's hotwords. With no pattern, the decoder's own holds.
    """
    strings = tf.convert_to_tensor(state["hotwords"], tf.string)
    marks = tf.strings.substr(strings, 0, 1)
    is_of_row = tf.equal(marks, "\x1f")
    is_pattern = is_of_row | tf.equal(marks, "\x1d")
    phrases, patterns = strings[~is_pattern], tf.strings.substr(strings[is_pattern], 1, -1)
    is_end = tf.equal(phrases, "\x1e")
    boosts = tf.broadcast_to(tf.convert_to_tensor(state["boosts"], tf.float32), tf.shape(phrases))

    def splits_of(ends: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.zeros_like(ends[:1]), ends], 0)

    phrase_ends = tf.cumsum(tf.cast(~is_end, tf.int64))[is_end]
    pattern_ends = tf.cumsum(tf.cast(is_of_row, tf.int64))[is_of_row]
    return (
        dict(state)
        | HOTWORDS.by_row(splits_of(phrase_ends), phrases[~is_end], boosts[~is_end])
        | PATTERNS.by_row(splits_of(pattern_ends), patterns)
    )
