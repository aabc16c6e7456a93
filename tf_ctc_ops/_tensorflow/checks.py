"""Converts arguments to tensors, and checks what is known while tracing."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import arguments
from tf_ctc_ops._base.arguments import INPUT_KINDS as INPUT_KINDS
from tf_ctc_ops._base.arguments import check_choice as check_choice

TensorLike: TypeAlias = Any
"""A tensor, a variable, a NumPy array or a nested list."""

FLOAT_TYPES = (tf.float32, tf.float16, tf.bfloat16, tf.float64)
INDEX_TYPES = (tf.int32, tf.int64)


_Function = TypeVar("_Function", bound=Callable[..., Any])


def entry_point(function: _Function) -> _Function:
    """Marks a public function, so that AutoGraph does not spend seconds rewriting all it calls."""
    return tf.autograph.experimental.do_not_convert(function)


def check_rank(name: str, value: Any, rank: int) -> None:
    if value.shape.rank not in (None, rank):
        raise ValueError(f"{name} must have rank {rank}, but has shape {value.shape}")


def check_dtype(name: str, value: Any, allowed: Sequence[tf.DType]) -> None:
    if value.dtype not in allowed:
        names = ", ".join(dtype.name for dtype in allowed)
        raise TypeError(f"{name} must have one of the dtypes {names}, but has {value.dtype.name}")


def _as_tensor(name: str, value: TensorLike) -> tf.Tensor:
    if isinstance(value, tf.Tensor):
        return value
    if value is None or isinstance(value, (tf.RaggedTensor, tf.SparseTensor)):
        raise TypeError(f"{name} must be a dense tensor, not {type(value).__name__}")
    return tf.convert_to_tensor(value, name=name)


def as_frames(name: str, value: TensorLike) -> tf.Tensor:
    """A float tensor of rank 3."""
    if isinstance(value, (list, tuple)):
        tensor = tf.convert_to_tensor(value, dtype_hint=tf.float32, name=name)
    else:
        tensor = _as_tensor(name, value)
    check_dtype(name, tensor, FLOAT_TYPES)
    check_rank(name, tensor, 3)
    return tensor


def with_shape(tensor: tf.Tensor, shape: Any) -> tf.Tensor:
    """Declares a static shape, without changing that of the caller's tensor.

    Never use `tf.ensure_shape` for this. After it, XLA infers too small a bound for the result of
    `tf.where`, which then loses entries or writes past its buffer.
    """
    tensor = tf.identity(tensor)
    tensor.set_shape(shape)
    return tensor


def widened(indices: tf.Tensor) -> tf.Tensor:
    """Integers of any dtype as one that the ops take. Other dtypes pass unchanged."""
    if indices.dtype in INDEX_TYPES or not indices.dtype.is_integer:
        return indices
    return tf.cast(indices, tf.int64)


def as_indices(name: str, value: TensorLike, rank: int) -> tf.Tensor:
    """An int32 or int64 tensor, from integers of any dtype."""
    tensor = _as_tensor(name, value)
    if tensor.dtype not in INDEX_TYPES:
        # Python and NumPy make floats of an empty list.
        is_empty = not tf.is_tensor(value) and np.size(value) == 0
        tensor = tf.zeros(tensor.shape, tf.int32) if is_empty else widened(tensor)
        check_dtype(name, tensor, INDEX_TYPES)
    check_rank(name, tensor, rank)
    return tensor


def as_lengths(name: str, value: TensorLike) -> tf.Tensor:
    """A vector of lengths. As in `tf.nn`, a NumPy array may have any dtype."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fbO":
        floats = value.astype(np.float64)
        whole = (floats == np.floor(floats)) & (np.abs(floats) < 2**63)
        if not whole.all():
            raise TypeError(f"{name} must be whole numbers, but has {floats[~whole][0]}")
        value = floats.astype(np.int64)
    return as_indices(name, value, 1)


def optional_lengths(name: str, value: TensorLike | None) -> list[tf.Tensor]:
    """The ops take lengths that may be left out as a list of one tensor or none."""
    return [] if value is None else [as_lengths(name, value)]


def _static(name: str, value: Any) -> Any:
    if not tf.is_tensor(value):
        return value
    constant = tf.get_static_value(tf.convert_to_tensor(value))
    if constant is None:
        raise TypeError(f"{name} must be known when tracing, not a symbolic tensor")
    return constant


def as_int(name: str, value: Any) -> int:
    return value if type(value) is int else arguments.as_int(name, _static(name, value))


def as_float(name: str, value: Any) -> float:
    return value if type(value) is float else arguments.as_float(name, _static(name, value))


def as_blank_index(value: Any, classes: int | None) -> int:
    return arguments.as_blank_index(as_int("blank_index", value), classes)


def beam_options(*options: Any) -> dict[str, Any]:
    """As in `tf.nn`, too many paths are an `InvalidArgumentError`."""
    width, paths, token_threshold, beam_threshold = (_static("each option", x) for x in options)
    return arguments.beam_options(
        width, paths, token_threshold, beam_threshold, limit_error=invalid_argument
    )


def static_size(tensor: tf.Tensor, axis: int) -> int | None:
    """An axis's size if it is known. Indexing a shape gives a `Dimension` in TensorFlow 1."""
    shape = tensor.shape
    return None if shape.rank is None else tf.compat.dimension_value(shape[axis])


def class_count(frames: tf.Tensor) -> int | None:
    return static_size(frames, 2)


def accumulator_type(dtype: tf.DType) -> tf.DType:
    return tf.float64 if dtype == tf.float64 else tf.float32


def invalid_argument(message: str) -> Exception:
    return tf.errors.InvalidArgumentError(None, None, message)
