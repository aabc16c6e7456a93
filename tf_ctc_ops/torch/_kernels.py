"""Calls the loss, its gradient and alignment in our core, through ctypes, on PyTorch's memory.

All take the logits, the labels, their lengths and then the options. Losses are float32, or
float64 for such logits. Every training step runs this code, and on a GPU it takes longer than the
kernels do, so it makes as few calls into PyTorch as it can.
"""

import ctypes
import functools
import math
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_double, c_int32, c_int64, c_void_p
from typing import Any

import torch
from torch import Tensor

from tf_ctc_ops._base import gpu_support, native

_DTYPE_NUMBERS = {getattr(torch, name): i for i, name in enumerate(native.DTYPE_NAMES)}
_CPU = torch.device("cpu")
# PyTorch's allocator does as well with smaller tensors.
_LEAST_RECYCLED_BYTES = 1 << 20

# This input kind has the loss of "log_probs", and PyTorch's gradient, `exp(x) - posterior`.
AS_PYTORCH = "as_pytorch"
# Float32 holds exp(x) up to about 88.
_LARGEST_EXPONENT = 80


class _Arguments(ctypes.Structure):
    """Mirrors the structure in cc/capi/torch.cc."""

    _fields_ = (
        ("logits", c_void_p),
        ("labels", c_void_p),
        ("label_length", c_void_p),
        ("logit_length", c_void_p),
        ("input_kind", c_char_p),
        ("on_infeasible", c_char_p),
        ("first_axis", c_int64),
        ("second_axis", c_int64),
        ("classes", c_int64),
        ("label_width", c_int64),
        ("blank_index", c_int64),
        ("delay_penalty", c_double),
        ("dtype", c_int32),
        ("reduction", c_int32),
        ("threads", c_int32),
        ("time_major", c_bool),
        ("norm_by_times", c_bool),
        ("is_on_gpu", c_bool),
    )


def wide_type(logits: Tensor) -> torch.dtype:
    return torch.float64 if logits.dtype is torch.float64 else torch.float32


def output_shapes(
    logits: Tensor, labels: Tensor, time_major: bool, for_gradient: bool, least: Callable[..., int]
) -> tuple[tuple[int, ...], ...]:
    """The shapes of the losses and of the saved state. `least` is a `min` that suits the sizes."""
    frames, batch, classes = logits.shape
    if not time_major:
        frames, batch = batch, frames
    slots = least(classes, labels.shape[1] + 1)
    return (batch,), *native.saved_shapes(batch, frames if for_gradient else 0, slots)


def _empty(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """On a CPU, a large tensor gets recycled pages; see cc/cpu/page_cache.h."""
    size = math.prod(shape) * dtype.itemsize
    is_large = size >= _LEAST_RECYCLED_BYTES and device is _CPU
    if not (is_large and (address := native.library().TfCtcPrivateTakePages(size))):
        return torch.empty(*shape, dtype=dtype, device=device)
    memory = (ctypes.c_char * size).from_address(address)
    weakref.finalize(memory, native.library().TfCtcPrivateReturnPages, address).atexit = False
    storage = torch.frombuffer(memory, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=dtype, device=device).set_(storage, 0, shape)


@functools.cache
def _working_device(device: torch.device) -> torch.device:
    """The CPU takes over from a device on which our kernels cannot run."""
    if device.type == "cuda" and torch.version.cuda:
        card = torch.cuda.get_device_capability(device)
        if not gpu_support.warn_if_unusable(native.library(), str(device), card):
            return device
    return _CPU


class Call:
    """Checks what the core cannot, and keeps the tensors alive while it reads them."""

    def __init__(
        self,
        logits: Tensor,
        labels: Tensor,
        label_length: Tensor | None,
        logit_length: Tensor,
        options: Sequence[Any],
        reduction: str = "none",
    ) -> None:
        time_major, blank_index, input_kind, on_infeasible, norm_by_times, delay_penalty = options
        self._is_as_pytorch = input_kind == AS_PYTORCH
        self._shape, self._dtype, self._home = logits.shape, logits.dtype, logits.device
        if self._dtype not in _DTYPE_NUMBERS:
            raise TypeError(f"the logits must be floats, but are {self._dtype}")
        if len(self._shape) != 3 or labels.ndim != 2:
            raise ValueError("the logits must have rank 3, and the labels rank 2")
        self._device, self._wide = _working_device(self._home), wide_type(logits)
        self._shapes = output_shapes(logits, labels, time_major, True, min)
        self._upstream_shape = self._shapes[0] if reduction == "none" else ()
        self._tensors: list[Tensor] = []
        rows, width, read = self._shapes[0], labels.shape[1], self._read
        self._arguments = _Arguments(
            read("logits", logits, self._shape, self._dtype),
            read("labels", labels, (*rows, width), torch.int64),
            None if label_length is None else read("label_length", label_length, rows, torch.int64),
            read("logit_length", logit_length, rows, torch.int64),
            b"log_probs" if self._is_as_pytorch else input_kind.encode(),
            on_infeasible.encode(),
            *self._shape,
            width,
            blank_index,
            delay_penalty,
            _DTYPE_NUMBERS[self._dtype],
            native.REDUCTIONS.index(reduction),
            torch.get_num_threads(),
            time_major,
            norm_by_times,
            self._device is not _CPU,
        )

    def _read(self, name: str, tensor: Tensor, shape: Sequence[int], dtype: torch.dtype) -> int:
        """Returns the tensor's address, or that of a copy if it is not as the core needs it."""
        if tensor.shape != shape:
            raise ValueError(f"{name} must have shape {tuple(shape)}, not {tuple(tensor.shape)}")
        if tensor.dtype is not dtype or tensor.device != self._device:
            tensor = tensor.to(self._device, dtype)
        tensor = tensor.contiguous()
        self._tensors.append(tensor)
        return int(tensor.data_ptr())

    def _run(self, function: Any, *arguments: int | None) -> None:
        if self._device is _CPU:
            function(ctypes.byref(self._arguments), None, *arguments)
            return
        with torch.cuda.device(self._device):
            stream = torch.cuda.current_stream().cuda_stream
            function(ctypes.byref(self._arguments), stream, *arguments)

    def _at_home(self, result: Tensor) -> Tensor:
        return result if self._home == self._device else result.to(self._home)

    def loss(self, for_gradient: bool) -> tuple[Tensor, ...]:
        """Returns the losses, and the state from which `gradient` works."""
        library, shapes = native.library(), self._shapes
        batch, frames, slots = shapes[1]
        if not for_gradient:
            shapes = shapes[0], *native.saved_shapes(batch, 0, slots)
        losses, posteriors, normalizers = [_empty(x, self._wide, self._device) for x in shapes]
        size = library.TfCtcPrivateWorkspaceBytes(
            self._device is not _CPU,
            self._dtype is torch.float64,
            batch,
            frames,
            self._shape[2],
            self._arguments.label_width,
            for_gradient,
        )
        workspace = _empty((size,), torch.uint8, self._device) if size else None
        self._run(
            library.TfCtcPrivateLoss,
            posteriors.data_ptr() if for_gradient else None,
            normalizers.data_ptr() if for_gradient else None,
            None if workspace is None else workspace.data_ptr(),
            size,
            losses.data_ptr(),
        )
        return self._at_home(losses), self._at_home(posteriors), self._at_home(normalizers)

    def gradient(self, upstream: Tensor, posteriors: Tensor, normalizers: Tensor) -> Tensor:
        result = _empty(self._shape, self._dtype, self._device)
        if self._is_as_pytorch:
            # The gradient for logits starts with exp(x - peak) / sum, and the saved sums are 1.
            self._arguments.input_kind, normalizers = b"logits", normalizers.clone()
            peaks, sums = normalizers.unbind(1)
            sums.div_(peaks.clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp_())
        self._run(
            native.library().TfCtcPrivateGradient,
            self._read("posteriors", posteriors, self._shapes[1], self._wide),
            self._read("normalizers", normalizers, self._shapes[2], self._wide),
            self._read("upstream", upstream, self._upstream_shape, self._wide),
            result.data_ptr(),
        )
        return self._at_home(result)

    def align(self) -> tuple[Tensor, Tensor]:
        """Returns the `[B, T]` best paths, padded with -1, and their log-probabilities."""
        library, (batch, frames, _) = native.library(), self._shapes[1]
        size = library.TfCtcPrivateAlignWorkspaceBytes(ctypes.byref(self._arguments))
        by_label = batch, self._arguments.label_width
        workspace, *outputs = [
            torch.empty(shape, dtype=dtype, device=self._device)
            for shape, dtype in (
                ((size,), torch.uint8),
                ((batch, frames), torch.int32),
                (by_label, torch.int32),
                (by_label, torch.int32),
                (by_label, self._wide),
                ((batch,), self._wide),
            )
        ]
        addresses = (x.data_ptr() for x in outputs)
        self._run(library.TfCtcPrivateAlign, workspace.data_ptr(), size, *addresses)
        return self._at_home(outputs[0]), self._at_home(outputs[-1])
