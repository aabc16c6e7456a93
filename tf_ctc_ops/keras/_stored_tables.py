"""Keeps the tables of a language model or a lexicon among a layer's weights."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_ctc_ops._tensorflow import buffers
from tf_ctc_ops._tensorflow.modules.tables import allocate, storing


def add_weight(layer: keras.layers.Layer, name: str, tables: Any, stored_size: int) -> Any:
    """A layer that is being loaded gets a placeholder, which takes no memory while untouched."""
    if tables is None and not stored_size:
        return None
    if tables is None:
        tables, memory = allocate(8 * stored_size)
        memory[:8] = 0  # With no header, the ops refuse it.
    elif not tf.is_tensor(tables):
        tables = buffers.concatenated([tables])
    with storing():
        value = tables if tf.executing_eagerly() else tf.constant(np.asarray(tables))
        return layer.add_weight(
            shape=value.shape,
            initializer=lambda *_, **__: value,
            dtype="int64",
            trainable=False,
            name=name,
        )


def load_weights(layer: keras.layers.Layer, store: Any) -> None:
    """Copies each weight straight into its new tensor, which spares the copies that Keras makes."""
    sources = [store[key] for key in sorted(store.keys())]
    if [tuple(x.shape) for x in sources] != [tuple(x.shape) for x in layer.weights]:
        raise ValueError(
            f"the layer {layer.name} has tables of the shapes {[x.shape for x in layer.weights]}, "
            f"but the file has {[x.shape for x in sources]}"
        )
    for weight, source in zip(layer.weights, sources, strict=True):
        tables, memory = allocate(8 * source.shape[0])
        memory[:] = source
        weight.value.assign(tables)
