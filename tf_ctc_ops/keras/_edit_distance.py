"""The metrics' portable form: edit distances between rows of tokens, characters or words.

XLA has no strings. So text is spelled out as bytes, and each character or word becomes a 64-bit
hash in two int32 halves.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from keras import ops

from tf_ctc_ops._base import native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._tensorflow import backends
from tf_ctc_ops.keras import _backend, _common, _greedy, _rows

SPACE = ord(" ")
# Each half of a hash has its own odd multipliers.
_FACTORS = ((0x2545F491, 0x4F6CDD1D, 0x5851F42D), (0x4C957F2D, 0x14057B7F, 0x7767814F))


class Symbols(NamedTuple):
    halves: list[Any]  # Two `[B, L]` tensors. Symbols are equal if both halves are.
    lengths: Any


def byte_table(pieces: Sequence[bytes]) -> Array:
    """Each piece's bytes, padded with -1, and a last row of only padding."""
    table = np.full((len(pieces) + 1, max(1, *map(len, pieces))), -1, np.int32)
    for row, piece in zip(table, pieces, strict=False):
        row[: len(piece)] = list(piece)
    return table


def _trimmed(rows: Any, keep: Any) -> Any:
    """Compacts the rows, and where shapes are free, drops the columns that are only padding."""
    rows = _rows.compact(rows, keep)
    return (
        rows
        if backends.compiling()
        else rows[:, : ops.max(ops.pad(_rows.count(keep), [[1, 0]], constant_values=1))]
    )


def _follows_space(text: Any) -> Any:
    return ops.equal(_rows.shift(text, SPACE), SPACE)


def _text_bytes(tokens: Any, table: Array) -> Any:
    """The bytes of what `Vocabulary.decode` gives, padded with -1."""
    is_token = (tokens >= 0) & (tokens < len(table))
    spelled = ops.take(table, ops.where(is_token, tokens, len(table) - 1), axis=0)
    batch, width = ops.shape(tokens)
    spelled = ops.reshape(spelled, (batch, width * table.shape[1]))
    text = _trimmed(spelled, spelled >= 0)
    is_space = ops.equal(text, SPACE)
    before_end = _rows.within(text, _rows.end_of(~is_space & (text >= 0)))
    return _rows.compact(text, before_end & ~(is_space & _follows_space(text)))


def _mix(x: Any, factors: Sequence[int]) -> Any:
    """Hashes each int32 value, by multiplications that wrap around and by xor-shifts."""
    for factor in factors:
        x = x * factor
        x = ops.bitwise_xor(x, ops.right_shift(x, 15) & 0x1FFFF)
    return x


def label_symbols(tokens: Any, blank: Any) -> Symbols:
    keep = (tokens >= 0) & ops.not_equal(tokens, blank)
    return Symbols([_trimmed(tokens, keep)] * 2, _rows.count(keep))


def text_symbols(tokens: Any, table: Array, words: bool) -> Symbols:
    """The characters, or the words, of `[B, L]` tokens that are padded with -1."""
    text = _text_bytes(tokens, table)
    positions, inside = _rows.positions(text), text >= 0
    if words:
        inside = inside & ops.not_equal(text, SPACE)
        starts = inside & _follows_space(text)
    else:
        # In UTF-8, a byte of the form 10xxxxxx continues a character.
        starts = inside & (ops.not_equal(text // 64, 2) | ops.equal(positions, 0))
    begins = _trimmed(positions + 0 * text, starts)
    is_symbol, begins = begins >= 0, ops.maximum(begins, 0)
    numbers = ops.maximum(ops.cumsum(ops.cast(starts, "int32"), axis=1) - 1, 0)
    placed = (positions - _rows.pick(begins, numbers)) * 256 + text + 1
    halves = []
    for factors in _FACTORS:
        # A symbol's hash is the sum of those of its bytes, which is a difference of two suffixes.
        hashes = ops.where(inside, _mix(placed, factors), 0)
        suffixes = ops.sum(hashes, axis=1, keepdims=True) - ops.cumsum(hashes, axis=1) + hashes
        suffixes = ops.where(is_symbol, _rows.pick(suffixes, begins), 0)
        halves.append(suffixes - ops.pad(suffixes, [[0, 0], [0, 1]])[:, 1:])
    return Symbols(halves, _rows.count(starts))


def _by_diagonals(guess: Symbols, truth: Symbols) -> Any:
    """Fills Levenshtein's table by anti-diagonals. Column j has used j symbols of the guess."""
    far, last = 2**30, guess.lengths + truth.lengths
    guessed = ops.pad(ops.stack(guess.halves), [[0, 0], [0, 0], [1, 0]])
    true = ops.pad(ops.stack(truth.halves), [[0, 0], [0, 0], [0, 1]])
    # The zeros give every part of the state the same static shape, as TensorFlow's loops demand.
    columns = _rows.positions(guessed[0]) + 0 * (guessed[0] + last[:, None])
    is_last_column = ops.equal(columns, guess.lengths[:, None])
    order, true_width = _rows.positions(guessed[0])[0], ops.shape(true)[2]

    def advance(k: Any, older: Any, old: Any, found: Any) -> tuple[Any, ...]:
        facing = ops.take(true, ops.clip(k - 1 - order, 0, true_width - 1), axis=2)
        swapped = _rows.shift(older, far) + ops.cast(
            ops.any(ops.not_equal(facing, guessed), 0), "int32"
        )
        new = ops.minimum(ops.minimum(old, _rows.shift(old, far)) + 1, swapped)
        return k + 1, old, new, ops.where(ops.equal(last[:, None], k), new, found)

    origin = ops.where(ops.equal(columns, 0), 0, 0 * columns + far)
    state = ops.ones((), "int32"), 0 * columns + far, origin, 0 * columns
    steps = ops.max(ops.pad(last, [[1, 0]]))
    found = ops.while_loop(lambda k, *_: k <= steps, advance, state)[-1]
    return ops.sum(ops.where(is_last_column, found, 0), axis=1)


def _sparse(symbols: Symbols) -> tf.SparseTensor:
    rows = tf.bitcast(tf.stack(symbols.halves, -1), tf.int64)
    indices = tf.where(_rows.within(rows, symbols.lengths))
    # The shape has a spare row, since TensorFlow's op refuses an empty batch.
    return tf.SparseTensor(indices, tf.gather_nd(rows, indices), tf.shape(rows, tf.int64) + 1)


def edit_distance(guess: Symbols, truth: Symbols) -> Any:
    """Each row's Levenshtein distance. TensorFlow has a kernel for it, except under XLA."""
    if not backends.compiling():
        return tf.edit_distance(_sparse(guess), _sparse(truth), normalize=False)[:-1]
    return _by_diagonals(guess, truth)


def count_errors(
    logits: Any, labels: Any, lengths: Any, blank_index: int, unit: str, spellings: bytes
) -> tuple[Any, Any]:
    """Does what cc/ops/error_counts.h describes, in stock ops."""
    pieces = list(native.unpack(spellings))

    def symbols(tokens: Any) -> Symbols:
        # One more column keeps every row from being empty, which some of `keras.ops` refuse.
        tokens = ops.pad(ops.cast(tokens, "int32"), [[0, 0], [0, 1]], constant_values=-1)
        if unit == "label":
            return label_symbols(tokens, _common.blank_class(logits, blank_index))
        flat, size = ops.ravel(tokens), len(pieces)
        with _backend.require(flat < size, "the label", flat, f"is past the {size} tokens"):
            return text_symbols(tokens, byte_table(pieces), unit == "word")

    guess = _greedy.best_path(logits, lengths, blank_index, False, "portable").tokens
    with _common.require_batch_size("y_true", labels, logits):
        truth = symbols(labels)
    return edit_distance(symbols(guess), truth), truth.lengths
