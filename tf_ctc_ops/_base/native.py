"""Loads libtf_ctc.so, which has all the kernels and needs no framework. See cc/capi."""

import contextlib
import ctypes
import functools
import json
import struct
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1]
_LIBRARY_NAMES = {"win32": "tf_ctc.dll", "darwin": "libtf_ctc.dylib"}
# The hardware check points this at its own build.
LIBRARY = FOLDER / _LIBRARY_NAMES.get(sys.platform, "libtf_ctc.so")

# These are in the order of DType, Reduction and ModelUnit in the C++ code.
DTYPE_NAMES = ("float16", "bfloat16", "float32", "float64")
REDUCTIONS = ("none", "sum", "mean")
UNITS = (None, "word", "character", "token")

_ERRORS = {3: ValueError, 8: MemoryError}
_SIZE = struct.Struct("<I")
# A call with less work than this, in very rough nanoseconds, is not worth interrupting.
_LITTLE_WORK = 30_000_000
_SECONDS_PER_WAIT = 0.1


class Handle:
    """Owns a native object, and keeps alive in `viewed` whatever that object points into."""

    __slots__ = ("_as_parameter_", "_free", "viewed")
    viewed: object

    def __init__(self, address: int) -> None:
        self._as_parameter_, self._free = address, library().TfCtcPrivateFree

    def __del__(self) -> None:
        self._free(self._as_parameter_)

    def __reduce__(self) -> Any:
        raise TypeError("a native object cannot be copied")


class _Bytes(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))

    @classmethod
    def from_param(cls, value: Any) -> "_Bytes":
        """Lends bytes, or a contiguous array."""
        if isinstance(value, bytes):
            return cls(ctypes.cast(c_char_p(value), c_void_p), len(value))
        return cls(value.ctypes.data, value.nbytes)


class Weights(ctypes.Structure):
    _fields_ = (("lm_weight", c_float), ("word_bonus", c_float), ("unknown_penalty", c_float))


def _failure() -> Exception:
    error = _ERRORS.get(library().tf_ctc_last_status(), RuntimeError)
    return error(library().tf_ctc_last_error().decode(errors="replace"))


def _status(code: int, *_: Any) -> None:
    if code:
        raise _failure()


def _object(address: int | None, *_: Any) -> Handle:
    if not address:
        raise _failure()
    return Handle(address)


def _buffer(address: int | None, *_: Any) -> bytes:
    owner = _object(address)
    content = library().TfCtcPrivateRead(owner)
    return ctypes.string_at(content.data, content.size)


# Each entry has the result, or the function above that checks and converts it, and the arguments.
_PUBLIC: dict[str, list[Any]] = {
    "last_error": [c_char_p],
    "last_status": [c_int32],
    "decoder_with_weights": [_object, c_void_p, c_float, c_float, c_float],
    "decoder_with_hotwords": [_object, c_void_p, c_void_p, c_void_p, c_size_t],
    "decoder_with_pattern": [_object, c_void_p, c_char_p],
    "decode_batch": [_object, c_void_p, c_void_p, c_size_t, c_void_p],
    "stream_open": [_object, c_void_p, c_size_t],
    "stream_step": [_status, *[c_void_p] * 4],
    "stream_result": [_object, c_void_p, c_void_p, c_int32],
    "stream_commit": [_object, c_void_p, c_void_p, c_int32],
    "stream_save": [c_size_t, c_void_p, c_void_p, c_size_t],
    "align_batch": [_object, *[c_void_p] * 3, c_size_t, c_void_p],
    "find_batch": [_object, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_float, c_void_p],
    "result_hits": [c_void_p, c_void_p],
    "result_transcripts": [c_void_p, c_void_p],
    "result_alignments": [c_void_p, c_void_p],
    "result_aligned_tokens": [c_void_p, c_void_p],
}
_PRIVATE: dict[str, list[Any]] = {
    "Free": [None, c_void_p],
    "Read": [_Bytes, c_void_p],
    "SimdTarget": [c_char_p, c_size_t],
    "UseSimdTarget": [c_bool, c_char_p],
    # cc/capi/text.cc
    "IsUnspaced": [c_bool, c_int32],
    "ToValidUtf8": [_buffer, _Bytes],
    "FindWords": [_buffer, _Bytes],
    "FindAnnotations": [_buffer, _Bytes],
    "HasCues": [_buffer, _Bytes],
    "OtherFormat": [_buffer, _Bytes],
    "NewAlphabet": [_object, _Bytes, c_void_p],
    "Fit": [_buffer, c_void_p, _Bytes],
    "Respell": [_buffer, c_void_p, _Bytes],
    "ListPattern": [_buffer, c_void_p, _Bytes],
    "Lacking": [_buffer, c_void_p, _Bytes, c_bool],
    "NewEncoder": [_object, _Bytes, _Bytes, _Bytes, c_int32, *[c_bool] * 4],
    "Encode": [_buffer, c_void_p, _Bytes, c_int32, c_bool],
    # cc/capi/language_models.cc
    "NewReader": [_object, c_bool],
    "NewEstimator": [_object, _Bytes, c_int32, _Bytes],
    "NewMixer": [_object, c_void_p, _Bytes, _Bytes],
    "Feed": [_status, c_void_p, _Bytes],
    "Finish": [_status, c_void_p, c_void_p],
    "WriteTables": [_status, c_void_p, c_void_p],
    "OpenModel": [_object, _Bytes],
    "DescribeModel": [_buffer, c_void_p, c_size_t],
    "Frequencies": [_buffer, c_void_p, _Bytes],
    "ScoreTexts": [_status, c_void_p, _Bytes, c_int32, c_void_p],
    "NewArpaWriter": [_object, c_void_p],
    "NextArpaPiece": [_buffer, c_void_p],
    # cc/capi/decoder.cc and aligner.cc
    "NewDecoder": [_object, _Bytes, c_void_p, _Bytes],
    "WithConstants": [_object, c_void_p, _Bytes],
    "WordFeatures": [_buffer, c_void_p],
    "PackHead": [_buffer, _Bytes],
    "CutDecoderFile": [_buffer, _Bytes, c_void_p],
    "DefaultWeights": [Weights, c_void_p, c_int32, c_void_p, c_int32],
    "DefaultBoosts": [_buffer, _Bytes],
    "BuildLexicon": [_buffer, _Bytes, _Bytes, _Bytes, c_bool],
    "NewAligner": [_object, _Bytes, _Bytes, c_int32],
    "ForeignWords": [_buffer, c_void_p, _Bytes],
    # cc/capi/prefix_scores.cc
    "NewPrefixScorer": [_object, c_void_p, c_int32, c_int64],
    "ExtendPrefixes": [_status, c_void_p, _Bytes, c_void_p, c_int64, c_void_p],
    "FinishPrefixes": [_status, c_void_p, _Bytes, c_void_p],
    # cc/capi/labels.cc
    "AlignRows": [_status, c_void_p, c_void_p, c_int64, c_int64, c_char_p],
    "DecodeGreedily": [_status, c_void_p, c_void_p, c_int64, c_int64, c_void_p],
    # cc/capi/torch.cc
    "Loss": [_status, *[c_void_p] * 9, c_int64, c_void_p],
    "Gradient": [_status, *[c_void_p] * 10],
    "Align": [_status, *[c_void_p] * 7, c_int64, *[c_void_p] * 5],
    "AlignWorkspaceBytes": [c_int64, c_void_p],
    "CountErrors": [_status, *[c_void_p] * 7, c_int64, c_char_p, _Bytes, c_void_p, c_void_p],
    "ErrorWorkspaceBytes": [c_int64, c_bool, c_int64, c_int64],
    "TakePages": [c_void_p, c_size_t],
    "ReturnPages": [None, c_void_p],
    "WorkspaceBytes": [c_int64, c_bool, c_bool, *[c_int64] * 4, c_bool],
}


@functools.cache
def library() -> ctypes.CDLL:
    """A call releases the GIL, and raises if it fails."""
    if not LIBRARY.exists():
        raise ImportError(
            f"{FOLDER} is the source of tf_ctc_ops, without its compiled library. Run "
            "tools/setup.sh to build it there, or `pip install .` and leave the checkout."
        )
    loaded = ctypes.CDLL(str(LIBRARY))
    for prefix, signatures in (("tf_ctc_", _PUBLIC), ("TfCtcPrivate", _PRIVATE)):
        for name, (result, *arguments) in signatures.items():
            function = getattr(loaded, prefix + name)
            function.argtypes = arguments
            if result in (_status, _object, _buffer):
                function.errcheck, result = result, c_int32 if result is _status else c_void_p
            function.restype = result
    return loaded


@functools.cache
def op_libraries() -> dict[str, str]:
    """The file of TensorFlow ops for each version of TensorFlow that the package was built for.

    A checkout that has not been built counts as a build without TensorFlow.
    """
    path = FOLDER / "op_libraries.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def call_stoppably(work: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function that ends in a tf_ctc_control, so that Ctrl-C stops it.

    Python handles a signal only between its own steps, so a long call runs on another thread.
    """
    if work < _LITTLE_WORK or threading.current_thread() is not threading.main_thread():
        return function(*arguments, None)
    control = (c_int32 * 2)()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function, *arguments, control)
        try:
            # On Windows, Ctrl-C does not interrupt a wait, so each one is short.
            while wait([future], _SECONDS_PER_WAIT).not_done:
                pass
            return future.result()
        finally:
            control[1] = True
            # The arguments must outlive the call, even after a second Ctrl-C.
            while not future.done():
                with contextlib.suppress(KeyboardInterrupt):
                    future.exception()


def pack(strings: Iterable[bytes]) -> bytes:
    """The form that UnpackStrings in cc/core/span.h reads."""
    return b"".join([_SIZE.pack(len(x)) + x for x in strings])


def unpack(packed: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(packed):
        start = end + _SIZE.size
        end = start + _SIZE.unpack_from(packed, end)[0]
        yield packed[start:end]


def c_strings(name: str, texts: list[str]) -> Any:
    if "\0" in "".join(texts):
        raise ValueError(f"{name} must not hold the character U+0000")
    return (c_char_p * len(texts))(*map(str.encode, texts))


def simd_targets() -> list[str]:
    """The instruction sets that this CPU runs. The first is the default."""
    names: list[str] = []
    while name := library().TfCtcPrivateSimdTarget(len(names)):
        names.append(name.decode())
    return names


def use_simd_target(name: str) -> None:
    """Switches all kernels over; for tests and benchmarks."""
    if not library().TfCtcPrivateUseSimdTarget(name.encode()):
        raise ValueError(f"this CPU runs {', '.join(simd_targets())}, and not {name}")


def saved_shapes(batch: int, frames: int, slots: int) -> tuple[tuple[int, ...], ...]:
    """The shapes of SavedState, in cc/core/loss_problem.h."""
    return (batch, frames, slots), (batch, 2, frames)
