"""Reads any framework's arrays in place, without importing it."""

import struct
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tf_ctc_ops._base import native

Array: TypeAlias = NDArray[Any]

# NumPy has no bfloat16 of its own, so PyTorch's travels as this.
BFLOAT16_BITS = np.dtype([("bfloat16", np.int16)])

_DTYPE_NUMBERS: dict[Any, int] = {
    np.dtype(x): native.DTYPE_NAMES.index(x) for x in ("float16", "float32", "float64")
}
_DTYPE_NUMBERS[BFLOAT16_BITS] = native.DTYPE_NAMES.index("bfloat16")
_FRAMES = struct.Struct("@Pqqq")  # This is tf_ctc_frames.


def to_numpy(value: Any) -> Array:
    """Copies an array only if it is on another device."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if value.dtype != torch.bfloat16:
            return value.numpy(force=True)
        return value.detach().view(torch.int16).numpy(force=True).view(BFLOAT16_BITS)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def _as_floats(name: str, value: Any) -> Array:
    array = np.asarray(value, np.float32) if isinstance(value, (list, tuple)) else to_numpy(value)
    if array.dtype in _DTYPE_NUMBERS:
        return array
    if array.dtype.name not in native.DTYPE_NAMES:
        names = ", ".join(native.DTYPE_NAMES)
        raise TypeError(f"{name} must have one of the dtypes {names}, but has {array.dtype.name}")
    # Otherwise the bytes are in the other order.
    return (
        array.view(BFLOAT16_BITS)
        if array.dtype.name == "bfloat16"
        else array.astype(array.dtype.name)
    )


def _cut(rows: list[Array], lengths: Any) -> list[Array]:
    counts = to_numpy(lengths)
    if counts.shape != (len(rows),):
        raise ValueError(f"lengths has shape {counts.shape}, but there are {len(rows)} rows")
    for index, (row, count) in enumerate(zip(rows, counts.tolist(), strict=True)):
        if not (0 <= count <= len(row) and count == int(count)):
            raise ValueError(
                f"lengths of row {index} is {count}, but must be a whole number "
                f"between 0 and {len(row)}"
            )
    return [row[: int(count)] for row, count in zip(rows, counts, strict=True)]


def as_rows(name: str, logits: Any, lengths: Any = None) -> tuple[list[Array], bool]:
    """The `[T, C]` arrays of one utterance or of a batch, and whether it is a batch."""
    is_batch = isinstance(logits, (list, tuple))
    if is_batch:
        rows = [_as_floats(name, row) for row in logits]
        if rows and all(row.ndim == 1 for row in rows):
            rows, is_batch = [np.stack(rows)], False
    else:
        array = _as_floats(name, logits)
        if array.ndim not in (2, 3):
            raise ValueError(f"{name} must be [T, C] or [B, T, C], but has shape {array.shape}")
        is_batch = array.ndim == 3
        rows = list(array) if is_batch else [array]
    for row in rows:
        if row.ndim != 2:
            raise ValueError(f"a list of {name} must hold [T, C] arrays, but has shape {row.shape}")
    if lengths is not None:
        rows = _cut(rows, lengths if is_batch else to_numpy(lengths).reshape(-1))
    return [
        row if row.flags.c_contiguous and row.flags.aligned else row.copy() for row in rows
    ], is_batch


class Frames:
    """Rows as an argument of the native library."""

    def __init__(self, rows: Sequence[Array]) -> None:
        self._rows = rows
        self._as_parameter_ = b"".join(
            [_FRAMES.pack(row.ctypes.data, *row.shape, _DTYPE_NUMBERS[row.dtype]) for row in rows]
        )
