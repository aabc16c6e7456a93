"""Every use of a name that TensorFlow does not make public. Check these for each new version."""

import functools
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, record
from tensorflow.python.ops import control_flow_util, resource_variable_ops

_SPARSE_FIELDS = {"_indices", "_values", "_dense_shape", "_dense_shape_default"}

eager_mode = context.eager_mode
"""A scope whose ops run at once, even inside a graph or in a TensorFlow 1 program."""


def in_xla_context() -> bool:
    return bool(control_flow_util.GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph()))


def view_of(tensor: tf.Tensor) -> Any:
    """An eager tensor as an array. Unlike `tensor.numpy()`, this copies nothing."""
    return tensor._numpy()


def is_watched(tensor: tf.Tensor) -> bool:
    """Whether a gradient tape is recording the ops that read this tensor."""
    return record.should_record_backprop([tensor])


def plain_variable(_next_creator: object, **options: Any) -> tf.Variable:
    """A variable creator that bypasses any distribution strategy."""
    return resource_variable_ops.ResourceVariable(
        options["initial_value"], trainable=False, name=options["name"]
    )


def ragged_tensor(values: Any, partition: tf.experimental.RowPartition) -> tf.RaggedTensor:
    """Shares `partition`, which the public constructors would build again for each tensor."""
    return tf.RaggedTensor(values, partition, internal=True)


@functools.cache
def _sparse_fields_are_known() -> bool:
    return vars(tf.SparseTensor([[0]], [0], [1])).keys() == _SPARSE_FIELDS


def sparse_tensor(indices: tf.Tensor, values: tf.Tensor, dense_shape: tf.Tensor) -> tf.SparseTensor:
    """Eagerly, this skips the constructor's checks, which take longer than decoding a short row."""
    if not (tf.executing_eagerly() and _sparse_fields_are_known()):
        return tf.SparseTensor(indices, values, dense_shape)
    sparse = tf.SparseTensor.__new__(tf.SparseTensor)
    sparse._indices, sparse._values, sparse._dense_shape = indices, values, dense_shape
    sparse._dense_shape_default = tf.TensorShape(dense_shape.numpy().tolist())
    return sparse
