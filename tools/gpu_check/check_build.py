"""Builds the kernels and the programs of the hardware check, without TensorFlow or Bazel."""

import hashlib
from pathlib import Path

import cuda_build
import jax
from commands import ROOT, Build, Command, find_compiler, sources_of

EMULATOR = ["tests/native/emulator/emulator.cc", "tests/native/emulator/kernels.cc"]


def _fingerprint(*settings: object) -> str:
    """This goes by contents, because copying a checkout to a GPU's machine changes its dates."""
    digest = hashlib.sha256(repr(settings).encode())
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
    emulate, steps = capability is None, Build(folder)
    flags = ["-DCTC_WITH_CUDA", f"-isystem{jax.ffi.include_dir()}"]
    if capability is None:
        flags += ["-DCTC_CUDA_EMULATED", "-Itests/native/emulator"]
        kernels = steps.compile(EMULATOR, flags)
        driver: Command = [
            *find_compiler(),
            "-O2",
            "-DCTC_CUDA_EMULATED",
            "-Itests/native/emulator",
        ]
    else:
        nvcc = cuda_build.find_nvcc()
        assert nvcc
        kernels, driver = (
            [folder / "kernels.o"],
            [nvcc, "-O2", f"-L{cuda_build.static_runtime(nvcc).parent}"],
        )
        cuda_build.build(nvcc, kernels[0], architectures=[10 * capability[0] + capability[1]])
    steps.engine(flags, [*steps.compile(["tools/gpu_check/bridge.cc"], flags), *kernels])
    core = [*steps.compile(sources_of("core"), flags), *kernels]
    test, example = "tests/native/cuda_test.cc", "examples/warpctc_cuda.cu"
    steps.step("cuda_test", [test, *core], *driver, "-std=c++17", "-I.", test, *core)
    caller = [*(["-x", "c++"] if emulate else []), example, "-Icc/warpctc", f"-L{folder}"]
    caller += ["-lwarpctc", "-Xlinker", f"-rpath={folder}"]
    steps.step("warpctc_cuda", [example, folder / "libwarpctc.so"], *driver, *caller)
    steps.run()
