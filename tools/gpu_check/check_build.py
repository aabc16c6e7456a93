"""Builds the kernels and the programs of the hardware check, without TensorFlow or Bazel."""

import hashlib
import sys
from pathlib import Path

import cuda_build
import jax
from commands import ROOT, run


def _fingerprint(*settings: object) -> str:
    """This goes by contents, because copying a checkout to a GPU's machine changes its dates."""
    digest = hashlib.sha256(repr(settings).encode())
    digest.update((ROOT / "CMakeLists.txt").read_bytes())
    for folder in ("cc", "examples", "tests/native", "tools"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.is_file() and path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()


def build(folder: Path, capability: tuple[int, int] | None) -> None:
    """Builds for one compute capability or, without one, for the emulator, unless that is done."""
    stamp = folder / "fingerprint"
    fingerprint = _fingerprint(capability, cuda_build.find_nvcc(), jax.__version__)
    if stamp.exists() and stamp.read_text() == fingerprint:
        return
    folder.mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    _build(folder, capability)
    stamp.write_text(fingerprint)


def _build(folder: Path, capability: tuple[int, int] | None) -> None:
    """Makes libwarpctc.so, libtf_ctc.so with the bridge, cuda_test and warpctc_cuda."""
    options = {"LOSS": "ON", "XLA_HEADERS": jax.ffi.include_dir(), "HARDWARE_CHECK": "emulator"}
    if capability:
        nvcc = cuda_build.find_nvcc()
        assert nvcc
        options["HARDWARE_CHECK"] = "sm_{}{}".format(*capability)
        options |= {"NVCC": nvcc, "CUDA_RUNTIME": str(cuda_build.static_runtime(nvcc))}
    defines = [f"-DTF_CTC_{name}={value}" for name, value in options.items()]
    run("cmake", "-G", "Ninja", "-B", folder, f"-DPython_EXECUTABLE={sys.executable}", *defines)
    run("cmake", "--build", folder)
