"""Edit distances between rows of tokens, characters or words, without string ops.

XLA has no strings. So text is spelled out as bytes, and each character or word becomes a 64-bit
hash of its own.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import backends, checks, padded_rows

Rows = tuple[tf.Tensor, tf.Tensor]
"""Padded symbols, and their counts."""

SPACE = ord(" ")


def byte_table(pieces: Sequence[bytes]) -> np.typing.NDArray[np.int32]:
    """Each piece's bytes, padded with -1, and a last row of only padding."""
    table = np.full((len(pieces) + 1, max(1, *map(len, pieces))), -1, np.int32)
    for row, piece in zip(table, pieces, strict=False):
        row[: len(piece)] = list(piece)
    return table


def _is_first(rows: tf.Tensor) -> tf.Tensor:
    return tf.equal(padded_rows.positions(rows), 0)


def _follows_space(text: tf.Tensor) -> tf.Tensor:
    return tf.equal(padded_rows.shift(text, 1, SPACE), SPACE)


def _text_bytes(tokens: tf.Tensor, table: tf.Tensor) -> tf.Tensor:
    """The bytes of what `Vocabulary.decode` gives, padded with -1."""
    spelled = tf.gather(table, tf.where(tokens < 0, tf.shape(table)[0] - 1, tokens))
    batch, width, longest = tf.unstack(tf.shape(spelled))
    spelled = tf.reshape(spelled, [batch, width * longest])
    text, lengths = padded_rows.compact(spelled, spelled >= 0)
    if not backends.compiling():
        text = text[:, : tf.maximum(tf.reduce_max(lengths), 0)]
    is_space = tf.equal(text, SPACE)
    before_end = padded_rows.within(text, padded_rows.end_of(~is_space & (text >= 0)))
    return padded_rows.compact(text, before_end & ~(is_space & _follows_space(text)))[0]


def _mix(x: tf.Tensor) -> tf.Tensor:
    """Hashes each int64 value, by multiplications that wrap around and by xor-shifts."""
    for factor in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x14057B7EF767814F):
        x *= factor
        x = tf.bitwise.bitwise_xor(x, tf.bitwise.right_shift(x, 31))
    return x


def symbols(tokens: tf.Tensor, table: tf.Tensor, words: bool) -> Rows:
    """The characters, or the words, of `[B, L]` tokens that are padded with -1."""
    text = _text_bytes(tokens, table)
    if words:
        inside = (text >= 0) & tf.not_equal(text, SPACE)
        starts = inside & _follows_space(text)
    else:
        inside = text >= 0
        # In UTF-8, a byte of the form 10xxxxxx continues a character.
        starts = inside & (tf.not_equal(text // 64, 2) | _is_first(text))
    columns = tf.where(inside, tf.cumsum(tf.cast(starts, tf.int32), axis=1) - 1, -1)
    begins = padded_rows.sum_into_columns(tf.where(starts, padded_rows.positions(text), 0), columns)
    offsets = padded_rows.positions(text) - tf.gather(begins, tf.maximum(columns, 0), batch_dims=1)
    hashes = _mix(tf.cast(offsets, tf.int64) * 256 + tf.cast(text, tf.int64) + 1)
    return padded_rows.sum_into_columns(hashes, columns), padded_rows.count(starts)


def _by_diagonals(guess: Rows, truth: Rows) -> tf.Tensor:
    """Fills Levenshtein's table by anti-diagonals. Column j has used j symbols of the guess."""
    (guessed, guess_length), (true, true_length) = guess, truth
    guessed, true = tf.pad(guessed, [[0, 0], [1, 0]]), tf.pad(true, [[0, 0], [0, 1]])
    far, last = 2**30, guess_length + true_length

    def advance(
        k: tf.Tensor, older: tf.Tensor, old: tf.Tensor, facing: tf.Tensor, result: tf.Tensor
    ) -> list[tf.Tensor]:
        entering = tf.gather(true, tf.reshape(tf.minimum(k, tf.shape(true)[1] - 1), [1]), axis=1)
        facing = tf.where(_is_first(facing), entering, padded_rows.shift(facing, 1, 0))
        swapped = padded_rows.shift(older, 1, far) + tf.cast(
            tf.not_equal(facing, guessed), tf.int32
        )
        new = tf.minimum(tf.minimum(old, padded_rows.shift(old, 1, far)) + 1, swapped)
        result = tf.where(tf.equal(last, k + 1), tf.gather(new, guess_length, batch_dims=1), result)
        return [
            checks.with_shape(x, shape)
            for x, shape in zip([k + 1, old, new, facing, result], shapes, strict=True)
        ]

    unreached = tf.fill(tf.shape(guessed), far)
    origin = tf.where(_is_first(guessed), 0, unreached)
    state = [tf.constant(0), unreached, origin, tf.zeros_like(guessed), tf.zeros_like(last)]
    shapes = [tf.TensorShape([None] * x.shape.rank) for x in state]
    steps = tf.reduce_max(last)
    return tf.while_loop(lambda k, *_: k < steps, advance, state, shapes)[-1]


def edit_distance(guess: Rows, truth: Rows) -> tf.Tensor:
    """Each row's Levenshtein distance, as int32."""
    if backends.compiling():
        return _by_diagonals(guess, truth)

    def sparse(rows: tf.Tensor, lengths: tf.Tensor) -> tf.SparseTensor:
        indices = tf.where(padded_rows.within(rows, lengths))
        # The shape has a spare row, since TensorFlow's op refuses an empty batch.
        return tf.SparseTensor(indices, tf.gather_nd(rows, indices), tf.shape(rows, tf.int64) + 1)

    return tf.cast(tf.edit_distance(sparse(*guess), sparse(*truth), normalize=False)[:-1], tf.int32)
