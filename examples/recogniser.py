"""A small convolutional network that turns a line of text into one frame per few columns."""

from typing import Any

import keras
from text_lines import CHARACTERS, HEIGHT

COLUMNS_PER_FRAME = 2
TOKENS = ["<blank>", *CHARACTERS]


def logits_of(images: Any) -> Any:
    """From Keras images [B, HEIGHT, width, 1] to logits [B, T, C]."""
    x = keras.layers.Conv2D(16, 5, strides=2, padding="same", activation="relu")(images)
    x = keras.layers.Conv2D(32, 3, strides=(2, 1), padding="same", activation="relu")(x)
    x = keras.layers.Permute((2, 1, 3))(x)
    x = keras.layers.Reshape((-1, HEIGHT // 4 * 32))(x)
    for dilation in (1, 2):
        x = keras.layers.Conv1D(96, 3, dilation_rate=dilation, padding="same")(x)
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x))
    return keras.layers.Dense(len(TOKENS))(x)


def make_optimizer(steps: int) -> keras.optimizers.Optimizer:
    return keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(5e-3, steps))
