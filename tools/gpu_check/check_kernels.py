"""Loads the check's build, and calls what has no public binding: decoders and raw FFI handlers."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

from tf_ctc_ops._base import native


class Kernels:
    def __init__(self, folder: Path, emulate: bool) -> None:
        self.device = "cpu" if emulate else "cuda"
        native.LIBRARY = folder / native.LIBRARY.name
        self._library = native.library()
        for op in ("TfCtcLoss", "TfCtcLossGrad", "TfCtcPosteriors"):
            handler = jax.ffi.pycapsule(getattr(self._library, op + "Cuda"))
            jax.ffi.register_ffi_target(op, handler, platform="cpu" if emulate else "CUDA")

    def synchronize(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()

    def _prepare(self, name: str, *arguments: Any) -> Callable[[], None]:
        """Returns a closure that calls `name` with a workspace, and keeps the tensors alive."""
        function = getattr(self._library, name)
        function.restype = ctypes.c_int64
        stream = torch.cuda.current_stream().cuda_stream if self.device == "cuda" else None

        def convert(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                return ctypes.c_void_p(value.data_ptr())
            return ctypes.c_int64(value) if isinstance(value, int) else value

        size = function(*map(convert, arguments), None, None)
        workspace = torch.full([size], 255, dtype=torch.uint8, device=self.device)

        def call() -> None:
            if function(*map(convert, (*arguments, workspace)), ctypes.c_void_p(stream)) < 0:
                raise RuntimeError(f"{name} failed")

        return call

    def decoder(
        self,
        inputs: Any,
        frames: int,
        blank_index: int = -1,
        beam_width: int = 0,
        top_paths: int = 1,
        normalize: str = "softmax",
    ) -> Callable[[], tuple[Any, Any]]:
        """Returns a closure that gives labels, padded with -1, and scores. Width 0 is greedy."""
        batch = inputs.shape[1]
        labels = torch.full([batch, top_paths, len(inputs)], -1, dtype=torch.int32)
        scores = torch.empty([batch, top_paths], dtype=torch.float64)
        lengths = torch.full([batch], frames, dtype=torch.int32)
        options = blank_index, beam_width, top_paths, normalize.encode()
        call = self._prepare(
            "TfCtcBridgeDecode", inputs, *inputs.shape, lengths, *options, labels, scores
        )

        def run() -> tuple[Any, Any]:
            call()
            return labels, scores

        return run


def through_ffi(logits: Any, labels: Any, frames: int, **options: Any) -> dict[str, Any]:
    """One row's loss, gradient and posteriors, compiled by XLA."""
    steps, _, classes = logits.shape
    inputs = logits, labels, np.array([labels.size], np.int32), np.array([frames], np.int32)
    size = native.library().TfCtcBridgeWorkspaceBytes(
        *map(ctypes.c_int64, (steps, classes, labels.size))
    )
    saved = native.saved_shapes(1, steps, min(classes, labels.size + 1))

    def call(op: str, shapes: Any, *arguments: Any) -> Any:
        results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
        workspace = jax.ShapeDtypeStruct((size,), np.uint8)
        return jax.ffi.ffi_call(op, [*results, workspace])(*arguments, **options)[:-1]

    def compute(*inputs: Any) -> dict[str, Any]:
        loss, *state = call("TfCtcLoss", [(1,), *saved], *inputs)
        (gradient,) = call("TfCtcLossGrad", [logits.shape], *inputs, np.ones(1, np.float32), *state)
        (posteriors,) = call("TfCtcPosteriors", [logits.shape], *inputs)
        return {"loss": loss[0], "gradient": gradient[:, 0], "posteriors": posteriors[:, 0]}

    return jax.jit(compute)(*inputs)
