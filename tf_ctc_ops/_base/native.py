"""Loads the library behind `tf_ctc_ops.jax` and `tf_ctc_ops.torch`, which needs no TensorFlow."""

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

# The hardware check points this at its own build.
LIBRARY = Path(__file__).parents[1] / "libtf_ctc_bindings.so"

# In the order of DType, in cc/core/dtype.h.
DTYPE_NAMES = ("float16", "bfloat16", "float32", "float64")
# In the order of Reduction, in cc/core/loss_problem.h.
REDUCTIONS = ("none", "sum", "mean")

_ERRORS = {3: ValueError, 8: MemoryError}


class Call(ctypes.Structure):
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


@functools.cache
def hooks() -> ctypes.CDLL:
    if not LIBRARY.exists():
        raise ImportError(f"{LIBRARY} has not been built. Run tools/setup.sh, or `pip install .`")
    library = ctypes.CDLL(str(LIBRARY))
    signatures: dict[str, list[Any]] = {
        "Handler": [c_void_p, c_bool, c_bool],
        "WorkspaceBytes": [c_int64, c_bool, c_bool, *[c_int64] * 4, c_bool],
        "Loss": [c_int32, ctypes.POINTER(Call), *[c_void_p] * 4, c_int64, c_void_p],
        "Gradient": [c_int32, ctypes.POINTER(Call), *[c_void_p] * 5],
        "LastError": [c_char_p],
        "UseSimdTarget": [c_bool, c_char_p],
        "TakePages": [c_void_p, c_size_t],
        "ReturnPages": [None, c_void_p],
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"TfCtcPrivate{name}")
        function.restype, function.argtypes = result, arguments
    return library


def error_of(code: int) -> Exception:
    """The exception for the status code that a hook has just returned."""
    return _ERRORS.get(code, RuntimeError)(hooks().TfCtcPrivateLastError().decode())


def saved_shapes(batch: int, frames: int, slots: int) -> tuple[tuple[int, ...], ...]:
    """The shapes of SavedState, in cc/core/loss_problem.h."""
    return (batch, frames, slots), (batch, 2, frames)
