"""Converts arguments to tensors, and checks what is known while tracing."""

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import tensorflow as tf

TensorLike: TypeAlias = Any
"""A tensor, a variable, a NumPy array or a nested list."""

FLOAT_TYPES = (tf.float32, tf.float16, tf.bfloat16, tf.float64)
INDEX_TYPES = (tf.int32, tf.int64)
INPUT_KINDS = ("logits", "log_probs", "probs")


_Function = TypeVar("_Function", bound=Callable[..., Any])


def entry_point(function: _Function) -> _Function:
    """Keeps AutoGraph out. It would rewrite every function below, for seconds and no gain."""
    return tf.autograph.experimental.do_not_convert(function)


def check_rank(name: str, value: Any, rank: int) -> None:
    if value.shape.rank not in (None, rank):
        raise ValueError(f"{name} must have rank {rank}, but has shape {value.shape}")


def check_dtype(name: str, value: Any, allowed: Sequence[tf.DType]) -> None:
    if value.dtype not in allowed:
        names = ", ".join(dtype.name for dtype in allowed)
        raise TypeError(f"{name} must have one of the dtypes {names}, but has {value.dtype.name}")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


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


def as_indices(name: str, value: TensorLike, rank: int) -> tf.Tensor:
    """An int32 or int64 tensor."""
    tensor = _as_tensor(name, value)
    # Python and NumPy make floats of an empty list.
    if tensor.dtype not in INDEX_TYPES and not tf.is_tensor(value) and np.size(value) == 0:
        tensor = tf.zeros(tensor.shape, tf.int32)
    check_dtype(name, tensor, INDEX_TYPES)
    check_rank(name, tensor, rank)
    return tensor


def optional_lengths(name: str, value: TensorLike | None) -> list[tf.Tensor]:
    """The form in which the ops take lengths that may be left out."""
    return [] if value is None else [as_indices(name, value, 1)]


def _static(name: str, value: Any) -> Any:
    if not tf.is_tensor(value):
        return value
    constant = tf.get_static_value(value)
    if constant is None:
        raise TypeError(f"{name} must be known when tracing, not a symbolic tensor")
    return constant


def as_int(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    constant = _static(name, value)
    try:
        return operator.index(constant)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def as_float(name: str, value: Any) -> float:
    constant = _static(name, value)
    if not isinstance(constant, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(constant)


def as_blank_index(value: Any, classes: int | None) -> int:
    """Negative values stay so, since the number of classes may be unknown yet."""
    index = as_int("blank_index", value)
    if classes and not -classes <= index < classes:
        raise ValueError(f"blank_index {index} is out of range for {classes} classes")
    return index


def class_count(frames: tf.Tensor) -> int | None:
    shape = frames.shape
    return shape[2] if shape.rank == 3 else None


def accumulator_type(dtype: tf.DType) -> tf.DType:
    return tf.float64 if dtype == tf.float64 else tf.float32


def invalid_argument(message: str) -> Exception:
    return tf.errors.InvalidArgumentError(None, None, message)
