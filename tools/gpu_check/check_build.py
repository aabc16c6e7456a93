"""Builds the kernels and the programs of the hardware check, without TensorFlow or Bazel."""

from pathlib import Path

import cuda_build
import jax
from commands import (
    Command,
    compile_objects,
    find_compiler,
    link_c_library,
    link_library,
    run_all,
    sources_of,
)

EMULATOR = ["tests/native/emulator/emulator.cc", "tests/native/emulator/kernels.cc"]


def build(folder: Path, emulate: bool) -> None:
    """Makes libwarpctc.so, libbridge.so, cuda_test and warpctc_cuda."""
    flags = ["-DCTC_WITH_CUDA", "-fvisibility=default", f"-isystem{jax.ffi.include_dir()}"]
    if emulate:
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
        if nvcc is None:
            raise SystemExit("This needs nvcc 12 or 13. Without a GPU, try --emulate.")
        kernels, driver = [folder / "kernels.o"], [nvcc, "-O2"]
        cuda_build.build(nvcc, kernels[0])
    below = link_c_library(folder, flags, kernels)
    bridge = compile_objects([*sources_of("xla"), "tools/gpu_check/bridge.cc"], folder, flags)
    link_library(folder / "libbridge.so", *bridge, *below)
    core = [*compile_objects(sources_of("core"), folder, flags), *kernels]
    caller = [
        "examples/warpctc_cuda.cu",
        "-Icc/capi",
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
