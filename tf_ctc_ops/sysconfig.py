"""Where the package keeps its native files, and how they were built."""

from typing import Any

from tf_ctc_ops import _library

__all__ = ["get_build_info", "get_lib"]


def get_lib() -> str:
    """The folder that holds `libtf_ctc_ops.so`."""
    return str(_library.FOLDER)


def get_build_info() -> dict[str, Any]:
    """`tensorflow_version`, and `simd`: the instruction set that this CPU uses."""
    return {**_library.BUILD_INFO, "simd": _library.simd_targets()[0]}
