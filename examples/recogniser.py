"""A small convolutional network that turns a line of text into one frame per few columns."""

from typing import Any

import keras
import tensorflow as tf
from text_lines import CHARACTERS, HEIGHT, Lines

import tf_ctc_ops as ctc

COLUMNS_PER_FRAME = 2
VOCABULARY = ctc.Vocabulary(CHARACTERS, add_blank=True)


def logits_of(images: Any) -> Any:
    """From Keras images [B, HEIGHT, width, 1] to logits [B, T, C]."""
    x = keras.layers.Conv2D(16, 5, strides=2, padding="same", activation="relu")(images)
    x = keras.layers.Conv2D(32, 3, strides=(2, 1), padding="same", activation="relu")(x)
    x = keras.layers.Permute((2, 1, 3))(x)
    x = keras.layers.Reshape((-1, HEIGHT // 4 * 32))(x)
    for dilation in (1, 2):
        x = keras.layers.Conv1D(96, 3, dilation_rate=dilation, padding="same")(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
    return keras.layers.Dense(len(VOCABULARY))(x)


def make_optimizer(steps: int) -> keras.optimizers.Optimizer:
    return keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(5e-3, steps))


def make_model() -> keras.Model:
    """Maps images and their unpadded widths to logits, masked so that padding adds no loss."""
    images = keras.Input((HEIGHT, None, 1), name="images")
    widths = keras.Input((), dtype="int32", name="widths")
    masking = ctc.keras.MaskFrames(vocabulary=VOCABULARY)
    logits = masking(logits_of(images), widths // COLUMNS_PER_FRAME)
    return keras.Model({"images": images, "widths": widths}, logits)


def as_example(lines: Lines) -> tuple[dict[str, Any], tf.Tensor]:
    """A batch for `make_model`. Label padding follows the image width to limit recompiles."""
    labels = VOCABULARY.encode(lines.texts)
    width = max(lines.images.shape[2] // 6, int(labels.bounding_shape()[1]))
    return {"images": lines.images, "widths": lines.widths}, labels.to_tensor(-1, [None, width])
