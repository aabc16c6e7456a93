"""Sound as mono float32 samples, whole or in blocks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tf_ctc_ops._base import arrays
from tf_ctc_ops._base.arrays import Array

_BLOCK = 1 << 16


def clock(seconds: float) -> str:
    tenths = round(10 * seconds)
    return f"{tenths // 36000}:{tenths // 600 % 60:02}:{tenths % 600 / 10:04.1f}"


def as_samples(value: Any) -> Array:
    samples = arrays.to_numpy(value)
    if samples.ndim not in (1, 2) or samples.size not in samples.shape:
        raise ValueError(
            f"the recording must be a path or mono samples, but has the shape {samples.shape}"
        )
    if samples.dtype in (np.int16, np.int32):
        samples = samples / np.float32(-np.iinfo(samples.dtype).min)
    elif samples.dtype.kind != "f":
        raise TypeError(f"samples must be floats, int16 or int32, not {samples.dtype}")
    if not np.isfinite(samples).all():
        raise ValueError("the samples have NaN or inf")
    return samples.astype(np.float32, copy=False).ravel()


def blocks_of(samples: Array) -> Iterator[Array]:
    return (samples[i : i + _BLOCK] for i in range(0, len(samples), _BLOCK))


def silence(count: int) -> Iterator[Array]:
    return blocks_of(np.broadcast_to(np.float32(0), count))


def stretches(blocks: Iterator[Array], ranges: Iterable[tuple[int, int]]) -> Iterator[Array]:
    """Cuts out ranges of samples whose starts rise. They are shorter past the sound's end."""
    held, first = np.zeros(0, np.float32), 0
    for start, end in ranges:
        parts, last = [held], first + len(held)
        while last < end and (block := next(blocks, None)) is not None:
            if last <= start:
                parts, first = [], last
            parts.append(block)
            last += len(block)
        held = np.concatenate(parts)
        held, first = held[start - first :], min(start, last)
        yield held[: end - start]
