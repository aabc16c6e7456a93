"""Calls the kernels of our core, through ctypes, on PyTorch's memory.

All take the logits, the labels, their lengths and then the options. Losses are float32, or
float64 for such logits. Every training step runs this code, and on a GPU it takes longer than the
kernels do, so it makes as few calls into PyTorch as it can.
"""

import ctypes
import functools
import math
import operator
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_char_p, c_double, c_int32, c_int64
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tf_ctc_ops._base import gpu_support, native

_DTYPE_NUMBERS = {getattr(torch, name): i for i, name in enumerate(native.DTYPE_NAMES)}
_CPU = torch.device("cpu")
# PyTorch's allocator does as well with smaller tensors.
_LEAST_RECYCLED_BYTES = 1 << 20

# This input kind has the loss of "log_probs", and PyTorch's gradient, `exp(x) - posterior`.
AS_PYTORCH = "as_pytorch"


class _Arguments(ctypes.Structure):
    """Mirrors the structure in cc/capi/torch.cc."""

    _fields_ = (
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
        ("has_pytorchs_gradient", c_bool),
        ("is_on_gpu", c_bool),
    )


def wide_type(dtype: torch.dtype) -> torch.dtype:
    return torch.float64 if dtype is torch.float64 else torch.float32


def output_shapes(
    shape: Sequence[int],
    width: int,
    time_major: bool,
    for_gradient: bool,
    least: Callable[..., int],
) -> tuple[tuple[int, ...], ...]:
    """The shapes of the losses and of the saved state. `least` is a `min` that suits the sizes."""
    frames, batch, classes = shape
    if not time_major:
        frames, batch = batch, frames
    slots = least(classes, width + 1)
    return (batch,), *native.saved_shapes(batch, frames if for_gradient else 0, slots)


def _empty(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """On a CPU, a large tensor gets recycled pages; see cc/cpu/page_cache.h."""
    is_large = (
        device is _CPU and (size := math.prod(shape) * dtype.itemsize) >= _LEAST_RECYCLED_BYTES
    )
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


class _Plan(NamedTuple):
    """All that follows from a call's shapes and options. Its gradient has the same plan."""

    arguments: Any  # A reference to an `_Arguments`.
    device: torch.device
    is_at_home: bool  # Whether that is the logits' device.
    wide: torch.dtype
    # These are indexed by whether there will be a gradient.
    output_shapes: Sequence[tuple[tuple[int, ...], ...]]
    workspace_bytes: Sequence[int]
    upstream_shape: tuple[int, ...]


@functools.lru_cache(256)
def _plan(
    shape: torch.Size,
    dtype: torch.dtype,
    home: torch.device,
    label_shape: torch.Size,
    threads: int,
    reduction: str,
    *options: Any,
) -> _Plan:
    time_major, blank_index, input_kind, on_infeasible, norm_by_times, delay_penalty = options
    if dtype not in _DTYPE_NUMBERS:
        raise TypeError(f"the logits must be floats, but are {dtype}")
    if len(shape) != 3 or len(label_shape) != 2:
        raise ValueError("the logits must have rank 3, and the labels rank 2")
    device, width = _working_device(home), label_shape[1]
    is_on_gpu, is_as_pytorch = device is not _CPU, input_kind == AS_PYTORCH
    shapes = [output_shapes(shape, width, time_major, x, min) for x in (False, True)]
    batch, frames, _ = shapes[True][1]
    sizes = is_on_gpu, dtype is torch.float64, batch, frames, shape[2], width
    arguments = _Arguments(
        b"log_probs" if is_as_pytorch else input_kind.encode(),
        on_infeasible.encode(),
        *shape,
        width,
        blank_index,
        delay_penalty,
        _DTYPE_NUMBERS[dtype],
        native.REDUCTIONS.index(reduction),
        threads,
        time_major,
        norm_by_times,
        is_as_pytorch,
        is_on_gpu,
    )
    return _Plan(
        ctypes.byref(arguments),
        device,
        device == home,
        wide_type(dtype),
        shapes,
        [native.library().TfCtcPrivateWorkspaceBytes(*sizes, x) for x in (False, True)],
        (batch,) if reduction == "none" else (),
    )


class Call:
    """Checks what the core cannot, and keeps the tensors alive while it reads them."""

    __slots__ = ("_dtype", "_home", "_inputs", "_plan", "_shape", "_tensors", "_width")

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
        self._shape, self._dtype, self._home = logits.shape, logits.dtype, logits.device
        self._plan = plan = _plan(
            self._shape,
            self._dtype,
            self._home,
            label_shape := labels.shape,
            torch.get_num_threads(),
            reduction,
            time_major,
            # A tensor in place of either number could change while it is a key of the cache.
            operator.index(blank_index),
            input_kind,
            on_infeasible,
            norm_by_times,
            float(delay_penalty),
        )
        self._tensors: list[Tensor] = []
        self._width, rows, read = label_shape[1], plan.output_shapes[0][0], self._read
        self._inputs = (
            plan.arguments,
            read("logits", logits, self._shape, self._dtype),
            read("labels", labels, (*rows, self._width), torch.int64),
            None if label_length is None else read("label_length", label_length, rows, torch.int64),
            read("logit_length", logit_length, rows, torch.int64),
        )

    def _read(self, name: str, tensor: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Any:
        """Returns the tensor's address, or that of a copy if it is not as the core needs it."""
        if tensor.shape != shape:
            raise ValueError(f"{name} must have shape {tuple(shape)}, not {tuple(tensor.shape)}")
        if tensor.dtype is not dtype or tensor.device != self._plan.device:
            tensor = tensor.to(self._plan.device, dtype)
        tensor = tensor.contiguous()
        self._tensors.append(tensor)
        return tensor.data_ptr()

    def _run(self, function: Any, *arguments: Any) -> None:
        device = self._plan.device
        if device is _CPU:
            function(None, *self._inputs, *arguments)
        elif (index := device.index) == torch._C._cuda_getDevice():
            # The public `current_stream` takes longer than a launch does.
            function(torch._C._cuda_getCurrentRawStream(index), *self._inputs, *arguments)
        else:
            with torch.cuda.device(device):
                self._run(function, *arguments)

    def _at_home(self, *results: Tensor) -> tuple[Tensor, ...]:
        return results if self._plan.is_at_home else tuple(x.to(self._home) for x in results)

    def loss(self, for_gradient: bool) -> tuple[Tensor, ...]:
        """Returns the losses, and the state from which `gradient` works."""
        plan = self._plan
        shapes, size = plan.output_shapes[for_gradient], plan.workspace_bytes[for_gradient]
        losses, posteriors, normalizers = [_empty(x, plan.wide, plan.device) for x in shapes]
        workspace = _empty((size,), torch.uint8, plan.device) if size else None
        self._run(
            native.library().TfCtcPrivateLoss,
            posteriors.data_ptr() if for_gradient else None,
            normalizers.data_ptr() if for_gradient else None,
            None if workspace is None else workspace.data_ptr(),
            size,
            losses.data_ptr(),
        )
        return self._at_home(losses, posteriors, normalizers)

    def gradient(self, upstream: Tensor, posteriors: Tensor, normalizers: Tensor) -> Tensor:
        plan = self._plan
        result, shapes = _empty(self._shape, self._dtype, plan.device), plan.output_shapes[True]
        self._run(
            native.library().TfCtcPrivateGradient,
            self._read("posteriors", posteriors, shapes[1], plan.wide),
            self._read("normalizers", normalizers, shapes[2], plan.wide),
            self._read("upstream", upstream, plan.upstream_shape, plan.wide),
            result.data_ptr(),
        )
        return self._at_home(result)[0]

    def align(self) -> tuple[Tensor, ...]:
        """Returns the `[B, T]` best paths, padded with -1, and their log-probabilities."""
        plan, library = self._plan, native.library()
        batch, frames, _ = plan.output_shapes[True][1]
        size, by_label = (
            library.TfCtcPrivateAlignWorkspaceBytes(plan.arguments),
            (batch, self._width),
        )
        workspace, *outputs = [
            torch.empty(*shape, dtype=dtype, device=plan.device)
            for shape, dtype in (
                ((size,), torch.uint8),
                ((batch, frames), torch.int32),
                (by_label, torch.int32),
                (by_label, torch.int32),
                (by_label, plan.wide),
                ((batch,), plan.wide),
            )
        ]
        addresses = (x.data_ptr() for x in outputs)
        self._run(library.TfCtcPrivateAlign, workspace.data_ptr(), size, *addresses)
        return self._at_home(outputs[0], outputs[-1])

    def count_errors(self, unit: str, spellings: bytes) -> tuple[Tensor, ...]:
        """Returns each row's edits and its reference's length; see cc/ops/error_counts.h."""
        library, device = native.library(), self._plan.device
        batch, frames, _ = self._plan.output_shapes[True][1]
        size = library.TfCtcPrivateErrorWorkspaceBytes(device is not _CPU, batch, frames)
        workspace = torch.empty(size, dtype=torch.uint8, device=device)
        counts = [torch.empty(batch, dtype=torch.int32, device=device) for _ in range(2)]
        arguments = workspace.data_ptr(), size, unit.encode(), spellings
        self._run(library.TfCtcPrivateCountErrors, *arguments, *(x.data_ptr() for x in counts))
        return self._at_home(*counts)
