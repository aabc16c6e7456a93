"""Small models and ragged batches for the Keras tests."""

import keras
import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc

VOCABULARY = ctc.Vocabulary("ab ", add_blank=True)
FEATURES = 3


def make_batch(seed, rows=4, frames=12):
    """((features, lengths), labels padded with -1)."""
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((rows, frames, FEATURES), np.float32)
    lengths = rng.integers(6, frames + 1, rows, np.int32)
    labels = np.where(
        np.arange(3) < rng.integers(1, 4, (rows, 1)), rng.integers(1, 4, (rows, 3)), -1
    )
    return (features, lengths), labels.astype(np.int32)


def dataset_of(batches):
    def loose(value):
        if isinstance(value, np.ndarray):
            return tf.TensorSpec([None] * min(2, value.ndim) + list(value.shape[2:]), value.dtype)
        kind = tf.RaggedTensorSpec if isinstance(value, tf.RaggedTensor) else tf.SparseTensorSpec
        return kind([None, None], value.dtype)

    signature = tf.nest.map_structure(loose, batches[0])
    dataset = tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(len(batches)))


def projection():
    return keras.layers.Dense(
        len(VOCABULARY), kernel_initializer=keras.initializers.RandomNormal(0, 1, seed=0)
    )


def functional():
    features, lengths = keras.Input((None, FEATURES)), keras.Input(())
    return keras.Model([features, lengths], ctc.keras.MaskFrames()(projection()(features), lengths))


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.project, self.mask_frames = projection(), ctc.keras.MaskFrames()

    def call(self, inputs):
        return self.mask_frames(self.project(inputs[0]), inputs[1])


def with_decoder(model, **options):
    return keras.Model(model.input, ctc.keras.CTCDecoder(**options)(model.output))


def error_rates():
    return [ctc.keras.CharacterErrorRate(VOCABULARY), ctc.keras.WordErrorRate(VOCABULARY)]


def compiled(model, **options):
    metrics = error_rates()
    model.compile(
        keras.optimizers.SGD(0.1), ctc.keras.CTCLoss(), weighted_metrics=metrics, **options
    )
    return model
