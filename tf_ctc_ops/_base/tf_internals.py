"""Wraps an op's outputs as a SparseTensor."""

import functools

import tensorflow as tf

_EXPECTED_FIELDS = {"_indices", "_values", "_dense_shape", "_dense_shape_default"}


@functools.cache
def _has_expected_fields() -> bool:
    return vars(tf.SparseTensor([[0]], [0], [1])).keys() == _EXPECTED_FIELDS


def from_parts(indices: tf.Tensor, values: tf.Tensor, dense_shape: tf.Tensor) -> tf.SparseTensor:
    """Eagerly, this skips the constructor's checks, which take longer than decoding a short row."""
    if not (tf.executing_eagerly() and _has_expected_fields()):
        return tf.SparseTensor(indices, values, dense_shape)
    sparse = tf.SparseTensor.__new__(tf.SparseTensor)
    sparse._indices, sparse._values, sparse._dense_shape = indices, values, dense_shape
    sparse._dense_shape_default = tf.TensorShape(dense_shape.numpy().tolist())
    return sparse
