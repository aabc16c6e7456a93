"""Says why a build's CUDA kernels cannot run on a GPU, and what would cure that."""

import ctypes
import platform
import warnings
from collections.abc import Sequence
from typing import NamedTuple

Version = tuple[int, int]


class CudaBuild(NamedTuple):
    version: Version
    capabilities: Sequence[Version]  # The compute capabilities with machine code.

    @property
    def ptx(self) -> Version:
        """From this compute capability on, a driver can compile the kernels itself."""
        return min(self.capabilities[-1], (9, 0))


def cuda_build(library: ctypes.CDLL) -> CudaBuild | None:
    if not hasattr(library, "TfCtcPrivateCudaVersion"):
        return None
    library.TfCtcPrivateCudaVersion.restype = ctypes.c_char_p
    library.TfCtcPrivateCudaArchitectures.restype = ctypes.c_char_p
    major, minor = map(int, library.TfCtcPrivateCudaVersion().split(b"."))
    architectures = library.TfCtcPrivateCudaArchitectures().split(b"+")
    return CudaBuild((major, minor), [divmod(int(x), 10) for x in architectures])


def driver_version(library: ctypes.CDLL) -> Version:
    number = library.TfCtcPrivateCudaDriverVersion() if cuda_build(library) else 0
    return number // 1000, number % 1000 // 10


def _dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def find_obstacle(build: CudaBuild | None, driver: Version, card: Version | None) -> str | None:
    """`driver` is the newest CUDA that it supports, and `card` a compute capability, if known."""
    if build is None and platform.system() != "Linux":
        return "its CUDA kernels are only for Linux"
    if build is None:
        return (
            "it was built without CUDA. Install it again with "
            "`TF_CTC_OPS_CUDA=1 pip install --force-reinstall --no-deps --no-cache-dir SOURCE`, "
            "which fetches a compiler if there is none"
        )
    has_machine_code = card is None or any(
        built[0] == card[0] and built <= card for built in build.capabilities
    )
    if card and not has_machine_code and card < build.ptx:
        return (
            f"the GPU has compute capability {_dotted(card)}, and its kernels start at "
            f"{_dotted(build.capabilities[0])}. Install it again with nvcc 12 named in NVCC, "
            "which builds for 6.0 and later"
        )
    # Machine code runs under any driver of its major version, but PTX needs its own or a later one.
    needed = (build.version[0], 0) if has_machine_code else build.version
    if driver < needed:
        return (
            f"it needs a driver for CUDA {_dotted(needed)}, and this one supports only "
            f"{_dotted(driver)}. Update the driver, or install it again with an nvcc of at most "
            f"{_dotted(driver)} named in NVCC"
        )
    return None


def warn_if_unusable(library: ctypes.CDLL, device: str, card: Version | None) -> bool:
    """Returns whether it warned."""
    obstacle = find_obstacle(cuda_build(library), driver_version(library), card)
    if obstacle:
        message = f"tf_ctc_ops cannot use {device}, because {obstacle}. Until then it is slower."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return obstacle is not None
