"""What the Keras classes share: inputs as Keras hands them over, and configuration."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import keras
from keras import ops

from tf_ctc_ops._tensorflow import checks, padded_rows
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _input_kinds, _masked_blanks, _rows

serializable = keras.saving.register_keras_serializable("tf_ctc_ops")


class Layer(keras.layers.Layer):
    """A layer whose inputs keep their dtypes under mixed precision."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        # Lets lengths be plain lists.
        self._allow_non_tensor_positional_args = True


def static_size(tensor: Any, axis: int) -> int | None:
    return checks.static_size(tensor, axis) if _backend.IS_TENSORFLOW else tensor.shape[axis]


def with_rank(tensor: Any, rank: int) -> Any:
    """`keras.ops` needs a rank, which a TensorFlow graph may not know."""
    is_unknown = _backend.IS_TENSORFLOW and tensor.shape.rank is None
    return checks.with_shape(tensor, [None] * rank) if is_unknown else tensor


def as_frames(name: str, value: Any) -> Any:
    return with_rank(_backend.as_frames(name, value), 3)


def as_lengths(name: str, value: Any) -> Any:
    """`[B]` integers from `[B]` or `[B, 1]` numbers. Keras makes floats of many inputs."""
    lengths = with_rank(_backend.as_integers(name, value), 1)
    if len(lengths.shape) != 1 and tuple(lengths.shape[1:]) not in ((1,), (None,)):
        raise ValueError(f"{name} must have rank 1, but has shape {tuple(lengths.shape)}")
    return ops.squeeze(lengths, 1) if len(lengths.shape) == 2 else lengths


def require_batch_size(name: str, rows: Any, logits: Any) -> AbstractContextManager[None]:
    size, batch = ops.shape(rows)[0], ops.shape(logits)[0]
    is_equal = ops.equal(size, batch) if _backend.IS_TENSORFLOW else size == batch
    message = f"{name} has batch size", size, "but the logits have batch size", batch
    return _backend.require(is_equal, *message)


def real_frames(logits: Any, lengths: Any) -> tuple[Any, Any]:
    """A `[B, T]` mask, and which rows have a good length. A bad one raises wherever it can."""
    batch, frames, _ = ops.shape(logits)
    good = (lengths >= 0) & ops.less_equal(lengths, frames)
    where = "lengths of row", ops.arange(batch, dtype="int32"), "is", lengths
    with (
        require_batch_size("lengths", lengths, logits),
        _backend.require(good, *where, "but must be between 0 and", frames),
    ):
        return _rows.within(logits, lengths) & good[:, None], good


def row_weights(sample_weight: Any, dtype: Any) -> Any:
    """The sample weights as a scalar or a `[B]` vector."""
    weights = ops.cast(ops.convert_to_tensor(1 if sample_weight is None else sample_weight), dtype)
    shape = tuple(with_rank(weights, 1).shape)
    if shape[1:] not in ((), (1,), (None,)):
        raise ValueError(f"sample_weight must have one value a row, but has shape {shape}")
    return ops.squeeze(weights, 1) if len(shape) == 2 else weights


def without_unweighted_infinities(losses: Any, weights: Any) -> Any:
    """A row of weight 0 must not count, but 0 times its infinite loss would be NaN."""
    return ops.where(ops.equal(weights, 0) & ops.equal(losses, math.inf), 0, losses)


def weighted_mean(losses: Any, sample_weight: Any) -> Any:
    """The mean over the rows, which is 0 for an empty batch."""
    weights = row_weights(sample_weight, losses.dtype)
    total = ops.sum(without_unweighted_infinities(losses, weights) * weights)
    return total / ops.cast(ops.maximum(ops.shape(losses)[0], 1), total.dtype)


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Is `ops.where`, for values that may be infinite or NaN in a model that is exported."""
    return (padded_rows.select if _backend.IS_TENSORFLOW else ops.where)(
        condition, chosen, otherwise
    )


def blank_class(logits: Any, blank_index: int) -> Any:
    return checks.as_blank_index(blank_index, static_size(logits, 2)) % ops.shape(logits)[2]


def certain_blank(logits: Any, blank_index: int, is_probs: Any) -> Any:
    """A frame in which the blank has probability 1. Appending it changes no loss.

    `is_probs` is a result of `holds_probabilities`, and the frame is `[C]` or `[B, 1, C]`.
    """
    classes = ops.arange(ops.shape(logits)[2], dtype="int32")
    is_blank = ops.equal(classes, blank_class(logits, blank_index))
    probs, logs = ops.where(is_blank, 1.0, 0.0), ops.where(is_blank, 0.0, -math.inf)
    return ops.cast(select(is_probs, probs, logs), logits.dtype)


def mask_of(frames: Any) -> Any:
    mask = _backend.keras_mask(frames)
    return None if mask is None else ops.cast(mask, "bool")


def read_frames(logits: Any, lengths: Any, blank_index: int, input_kind: str) -> tuple[Any, Any]:
    """The logits and their lengths, which come from a Keras mask if none are given."""
    _masked_blanks.check(logits, blank_index)
    mask, logits = mask_of(logits), as_frames("logits", logits)
    if lengths is not None:
        return logits, as_lengths("lengths", lengths)
    if mask is None:
        batch, frames, _ = ops.shape(logits)
        return logits, ops.full((batch,), frames, "int32")
    # pad_sequences puts the padding first, which a length cannot express.
    blank = certain_blank(
        logits, blank_index, _input_kinds.holds_probabilities(logits, mask, input_kind)
    )
    return select(ops.expand_dims(mask, -1), logits, blank), _rows.end_of(mask)


def as_vocabulary(value: Vocabulary | Mapping[str, Any] | None) -> Vocabulary | None:
    if isinstance(value, Mapping):
        return Vocabulary.from_config(value)
    return None if value is None else Vocabulary._of(value)


def blank_of(vocabulary: Vocabulary | None, blank_index: int | None) -> int:
    if vocabulary is None:
        return checks.as_int("blank_index", 0 if blank_index is None else blank_index)
    if blank_index not in (None, vocabulary.blank_index, vocabulary.blank_index - len(vocabulary)):
        raise ValueError(
            f"blank_index is {blank_index}, but the vocabulary's is {vocabulary.blank_index}"
        )
    return vocabulary.blank_index
