"""Builds, checks and times the CUDA kernels on a GPU. Needs only nvcc, PyTorch and JAX."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
sys.path.append(str(Path(__file__).resolve().parents[1] / "packaging"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))

import check_build
import check_cases
import check_speed
import cuda_build
import jax
import torch
from check_kernels import Kernels
from commands import run
from shapes import SHAPES


def sanitize(folder: Path) -> None:
    beside_nvcc = Path(cuda_build.find_nvcc() or "nvcc").resolve().with_name("compute-sanitizer")
    names = ["compute-sanitizer", str(beside_nvcc), "/usr/local/cuda/bin/compute-sanitizer"]
    sanitizer = next(filter(None, map(shutil.which, names)), None)
    for tool in ("memcheck", "racecheck", "synccheck"):
        if sanitizer:
            run(sanitizer, "--tool", tool, "--error-exitcode", "1", folder / "cuda_test", "short")
        print(f"{'passed' if sanitizer else 'SKIPPED, not installed'}: compute-sanitizer {tool}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--emulate", action="store_true", help="try this script on the emulator, with tiny shapes"
    )
    emulate = parser.parse_args().emulate
    if emulate:
        jax.config.update("jax_platforms", "cpu")
        print("EMULATED on the CPU: the times below say nothing about a GPU")
    elif not torch.cuda.is_available() or jax.default_backend() != "gpu":
        raise SystemExit("PyTorch and JAX must both see a GPU. Without one, try --emulate.")
    else:
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, JAX {jax.__version__}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("Building", flush=True)
        check_build.build(folder, emulate)
        for program in ("cuda_test", "warpctc_cuda"):
            run(folder / program)
            print(f"passed: {program}", flush=True)
        kernels = Kernels(folder, emulate)
        print(f"passed: {check_cases.run_cases(kernels)} cases, the loss's through XLA's FFI")
        if emulate:
            tiny = [
                s._replace(batch=2, frames=s.frames // 20 + 2, labels=s.labels // 20 + 1)
                for s in SHAPES
            ]
            check_speed.time_loss(kernels, tiny, repeats=1)
            check_speed.time_beam_search(kernels, 2, 10, repeats=1)
            print("SKIPPED, needs a GPU: compute-sanitizer")
        else:
            check_speed.time_loss(kernels, SHAPES, repeats=30)
            check_speed.time_beam_search(kernels, 32, 400, repeats=30)
            sanitize(folder)


if __name__ == "__main__":
    main()
