"""Every use of a name that TensorFlow does not make public. Check these for each new version."""

import functools
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, record
from tensorflow.python.ops import control_flow_util, resource_variable_ops

_SPARSE_FIELDS = {"_indices", "_values", "_dense_shape", "_dense_shape_default"}
_OPTIONAL_PARTITION_FIELDS = (
    "_row_lengths",
    "_value_rowids",
    "_nrows",
    "_nvals",
    "_uniform_row_length",
)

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


@functools.cache
def _fields_are_known() -> bool:
    """Whether composite tensors are just the attributes that the functions below set."""

    class Probe(tf.experimental.ExtensionType):
        field: tf.Tensor

    ragged = tf.RaggedTensor.from_row_splits([0], [0, 1], validate=False)
    return (
        vars(tf.SparseTensor([[0]], [0], [1])).keys() == _SPARSE_FIELDS
        and vars(ragged).keys() == {"_values", "_row_partition"}
        and vars(ragged._row_partition).keys() == {"_row_splits", *_OPTIONAL_PARTITION_FIELDS}
        and vars(Probe(0)).keys() == {"field"}
    )


def _skips_checks() -> bool:
    """Eagerly, the constructors' checks take longer than decoding a short row."""
    return bool(tf.executing_eagerly() and _fields_are_known())


def _unchecked(kind: Any, fields: dict[str, Any]) -> Any:
    value = object.__new__(kind)
    vars(value).update(fields)
    return value


def nested_rows(
    values: dict[str, tf.Tensor], splits: tf.Tensor, outer: tf.experimental.RowPartition
) -> dict[str, tf.RaggedTensor]:
    """Cuts each of the values into rows at `splits`, and those rows into groups by `outer`."""
    if not _skips_checks():
        inner = tf.experimental.RowPartition.from_row_splits(splits, validate=False)
        return {name: ragged_tensor(ragged_tensor(x, inner), outer) for name, x in values.items()}
    fields = dict.fromkeys(_OPTIONAL_PARTITION_FIELDS) | {"_row_splits": splits}
    for partition in _unchecked(tf.experimental.RowPartition, fields), outer:
        values = {
            name: _unchecked(tf.RaggedTensor, {"_values": x, "_row_partition": partition})
            for name, x in values.items()
        }
    return values


def ragged_tensor(values: Any, partition: tf.experimental.RowPartition) -> tf.RaggedTensor:
    """Shares `partition`, which the public constructors would build again for each tensor."""
    return tf.RaggedTensor(values, partition, internal=True)


def extension_value(kind: Any, fields: dict[str, Any]) -> Any:
    """An `ExtensionType` from tensors for all its fields."""
    if not _skips_checks():
        return kind(**fields)
    return _unchecked(kind, {name: fields[name] for name in kind.__annotations__})


def sparse_tensor(indices: tf.Tensor, values: tf.Tensor, dense_shape: tf.Tensor) -> tf.SparseTensor:
    if not _skips_checks():
        return tf.SparseTensor(indices, values, dense_shape)
    shape = tf.TensorShape(dense_shape.numpy().tolist())
    fields = {"_indices": indices, "_values": values, "_dense_shape": dense_shape}
    return _unchecked(tf.SparseTensor, fields | {"_dense_shape_default": shape})
