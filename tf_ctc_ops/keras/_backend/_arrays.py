"""What JAX and PyTorch do alike: their arrays have known shapes, and their errors are Python's."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from tf_ctc_ops._base import native

# No row has this many frames or classes.
_OUT_OF_RANGE = 2**31 - 1


def as_frames(name: str, value: Any) -> Any:
    frames = ops.convert_to_tensor(value)
    if (dtype := keras.backend.standardize_dtype(frames.dtype)) not in native.DTYPE_NAMES:
        raise TypeError(f"{name} must be floats, but has the dtype {dtype}")
    if frames.ndim != 3:
        raise ValueError(f"{name} must have rank 3, but has shape {tuple(frames.shape)}")
    return frames


def raise_unless(
    good: Any, message: Sequence[Any], is_known: bool
) -> contextlib.AbstractContextManager[None]:
    """The message's vectors are shown at the first false entry of `good`."""
    if (is_known or isinstance(good, bool)) and not np.all(good := ops.convert_to_numpy(good)):
        parts = (x if isinstance(x, (str, int)) else ops.convert_to_numpy(x) for x in message)
        shown = (np.take(x, np.argmin(good)) if np.ndim(x) else x for x in parts)
        raise ValueError(" ".join(map(str, shown)))
    return contextlib.nullcontext()


def as_integers(name: str, value: Any, require: Callable[..., Any]) -> Any:
    """Where `require` cannot raise an error, a fraction becomes a value that the kernels refuse."""
    # Vocabulary.encode gives TensorFlow's tensors on every back end.
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value, -1)
    elif isinstance(value, tf.RaggedTensor):
        value = value.to_tensor(-1)
    if isinstance(value, (tf.Tensor, np.ndarray, list, tuple)):
        value = np.asarray(value)
        if value.dtype.kind in "OSUb":
            raise TypeError(f"{name} must be numbers, not {value.dtype}; see Vocabulary.encode")
    value = ops.convert_to_tensor(value)
    if keras.backend.is_int_dtype(value.dtype):
        return ops.cast(value, "int32")
    is_whole = value == ops.floor(value)
    require(ops.ravel(is_whole), f"{name} must be whole numbers, but has", ops.ravel(value))
    return ops.where(is_whole, ops.cast(value, "int32"), _OUT_OF_RANGE)


def check_rows(name: str, rows: Any, logits: Any) -> Any:
    if rows.ndim != 2:
        raise ValueError(f"{name} must have rank 2, but has shape {tuple(rows.shape)}")
    if len(rows) != len(logits):
        raise ValueError(
            f"{name} has batch size {len(rows)}, but the logits have batch size {len(logits)}"
        )
    return rows
