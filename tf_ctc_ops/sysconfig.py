"""Where the package keeps its native files, and how they were built."""

from typing import Any

from tf_ctc_ops._base import gpu_support, native

__all__ = ["get_build_info", "get_include", "get_lib"]


def get_include() -> str:
    """The folder that holds `tf_ctc.h` and `ctc.h`."""
    return str(native.FOLDER / "include")


def get_lib() -> str:
    """The folder that holds the libraries."""
    return str(native.FOLDER)


def get_build_info() -> dict[str, Any]:
    """What the libraries were built with, and in `simd` the instruction set that this CPU uses."""
    cuda = gpu_support.cuda_build(native.library())
    targets = [*(("sm", x) for x in cuda.capabilities), ("compute", cuda.ptx)] if cuda else []
    return {
        "tensorflow_version": ", ".join(native.op_libraries()) or None,
        "simd": native.simd_targets()[0],
        "is_cuda_build": cuda is not None,
        "cuda_version": cuda and "{}.{}".format(*cuda.version),
        "cuda_compute_capabilities": [f"{kind}_{major}{minor}" for kind, (major, minor) in targets],
    }
