"""Builds the kernels and the programs of the hardware check, without TensorFlow or Bazel."""

import hashlib
from pathlib import Path

import cuda_build
import jax
from commands import (
    ROOT,
    Command,
    compile_objects,
    find_compiler,
    link_bindings,
    link_c_library,
    run_all,
    sources_of,
)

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
    """Makes libwarpctc.so, libtf_ctc_bindings.so with the bridge, cuda_test and warpctc_cuda."""
    emulate = capability is None
    flags = ["-DCTC_WITH_CUDA", "-fvisibility=default", f"-isystem{jax.ffi.include_dir()}"]
    if capability is None:
        flags += ["-DCTC_CUDA_EMULATED", "-Itests/native/emulator"]
        kernels = compile_objects(EMULATOR, folder, flags)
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
    below = link_c_library(folder, flags, kernels)
    bridge = compile_objects(["tools/gpu_check/bridge.cc"], folder, flags)
    link_bindings(folder, flags, [*bridge, *below])
    core = [*compile_objects(sources_of("core"), folder, flags), *kernels]
    caller = [
        "examples/warpctc_cuda.cu",
        "-Icc/warpctc",
        f"-L{folder}",
        "-lwarpctc",
        "-Xlinker",
        f"-rpath={folder}",
    ]
    run_all(
        [
            [
                *driver,
                "-std=c++17",
                "-I.",
                "tests/native/cuda_test.cc",
                *core,
                "-o",
                folder / "cuda_test",
            ],
            [*driver, *(["-x", "c++"] if emulate else []), *caller, "-o", folder / "warpctc_cuda"],
        ]
    )
