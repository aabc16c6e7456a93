"""What the Keras classes share: inputs as Keras hands them over, and configuration."""

import math
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_ctc_ops._base import checks, padded_rows, runtime_checks
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

serializable = keras.saving.register_keras_serializable("tf_ctc_ops")


def require_tensorflow(instance: object) -> None:
    if (backend := keras.config.backend()) != "tensorflow":
        raise RuntimeError(
            f"{type(instance).__name__} is made of TensorFlow ops, but Keras runs on {backend}. "
            "Set KERAS_BACKEND=tensorflow before importing Keras."
        )


class Layer(keras.layers.Layer):
    """A layer whose inputs keep their dtypes under mixed precision."""

    def __init__(self, **kwargs: Any) -> None:
        require_tensorflow(self)
        super().__init__(**{**kwargs, "autocast": False})
        # Lets lengths be plain lists.
        self._allow_non_tensor_positional_args = True


def as_lengths(name: str, value: Any) -> tf.Tensor:
    """`[B]` integers from `[B]` or `[B, 1]` numbers. Keras makes floats of many inputs."""
    lengths = runtime_checks.whole_numbers(name, value)
    return checks.as_indices(
        name, tf.squeeze(lengths, 1) if lengths.shape.rank == 2 else lengths, 1
    )


def row_weights(sample_weight: Any, dtype: Any) -> tf.Tensor:
    """The sample weights as a scalar or a `[B]` vector."""
    weights = tf.cast(tf.convert_to_tensor(1 if sample_weight is None else sample_weight), dtype)
    if (weights.shape.rank or 0) > 1 and weights.shape.as_list()[1:] not in ([1], [None]):
        raise ValueError(f"sample_weight must have one value a row, but has shape {weights.shape}")
    return tf.squeeze(weights, 1) if weights.shape.rank == 2 else weights


def certain_blank(logits: tf.Tensor, blank_index: int, input_kind: str) -> tf.Tensor:
    """A `[C]` frame in which the blank has probability 1. Appending it changes no loss."""
    classes = tf.shape(logits)[2]
    blank = checks.as_blank_index(blank_index, checks.class_count(logits)) % classes
    on, off = (1, 0) if input_kind == "probs" else (0, -math.inf)
    return tf.where(
        tf.equal(tf.range(classes), blank), *(tf.constant(x, logits.dtype) for x in (on, off))
    )


def read_frames(
    logits: Any, lengths: Any, blank_index: int, input_kind: str
) -> tuple[tf.Tensor, tf.Tensor]:
    """The logits and their lengths, which come from a Keras mask if none are given."""
    mask = getattr(logits, "_keras_mask", None)
    logits = checks.as_frames("logits", logits)
    if lengths is not None:
        return logits, as_lengths("lengths", lengths)
    if mask is None:
        return logits, tf.fill(tf.shape(logits)[:1], tf.shape(logits)[1])
    # pad_sequences puts the padding first, which a length cannot express.
    mask = tf.cast(mask, tf.bool)
    blank = certain_blank(logits, blank_index, input_kind)
    return tf.where(mask[..., None], logits, blank), padded_rows.end_of(mask)


def as_vocabulary(value: Vocabulary | Mapping[str, Any] | None) -> Vocabulary | None:
    if isinstance(value, Mapping):
        return Vocabulary.from_config(value)
    if value is not None and not isinstance(value, Vocabulary):
        raise TypeError(f"vocabulary must be a tf_ctc_ops.Vocabulary, not {type(value).__name__}")
    return value


def blank_of(vocabulary: Vocabulary | None, blank_index: int | None) -> int:
    if vocabulary is None:
        return checks.as_int("blank_index", blank_index or 0)
    if blank_index not in (None, vocabulary.blank_index, vocabulary.blank_index - len(vocabulary)):
        raise ValueError(
            f"blank_index is {blank_index}, but the vocabulary's is {vocabulary.blank_index}"
        )
    return vocabulary.blank_index
