"""Finds nvcc, and compiles cc/cuda into one object. Bazel and CMake both use this.

Without arguments, it prints the paths of nvcc and Python as JSON. With the arguments
NVCC OBJECT REPORT [FLAG...], it builds. A flag such as -arch=sm_90 replaces the usual
compute capabilities.
"""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Bazel's sandbox links this file, and Python would look beside the original.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from commands import ROOT, run

# Together these PyPI packages make a compiler for CUDA 13.0, the oldest release with nvcc there.
# A later release's PTX would need a later driver.
PYPI_COMPILER = [
    f"nvidia-{name}==13.0.*"
    for name in ("cuda-nvcc", "cuda-crt", "nvvm", "cuda-runtime", "cuda-cccl")
]
# The compute capabilities to build for, by nvcc's major version. Code also runs on later minor
# versions, as sm_80's does on sm_89. TensorFlow starts at sm_60, and nvcc 13 at sm_75. Those that
# an nvcc lacks are left out, as Blackwell's 100 and 120 are before 12.8.
ARCHITECTURES = {12: [60, 70, 80, 90, 100, 120], 13: [75, 80, 90, 100, 120]}
# Later machine code is made from this PTX, which is also kept for GPUs that have none. It is
# CudaBuild.ptx in tf_ctc_ops/_base/gpu_support.py.
NEWEST_PTX = 90
NVCC_FLAGS = [
    "-std=c++17",
    "-O3",
    "-DNDEBUG",
    "--fmad=false",
    # objcopy cannot hide "unique" symbols, which would then clash with ours.
    "-Xcompiler=-fPIC,-fno-gnu-unique",
    "-I.",
]


def _wanted() -> str:
    wanted = os.environ.get("TF_CTC_OPS_CUDA", "")
    if wanted not in ("", "0", "1"):
        raise SystemExit(f"TF_CTC_OPS_CUDA must be 0 or 1, not {wanted!r}")
    return wanted


def python_tool_folders() -> list[Path]:
    """Where NVIDIA's PyPI packages put programs, in pip's build environment or in its target."""
    roots = [*sys.path, sysconfig.get_path("platlib")]
    return [folder for root in roots for folder in sorted(Path(root).glob("nvidia/cu*/bin"))]


def _release(nvcc: str) -> int:
    found = re.search(r"release (\d+)\.", run(nvcc, "--version"))
    return int(found[1]) if found else 0


def _search(*last_resorts: str) -> str | None:
    home = os.environ.get("CUDA_HOME")
    names = [
        os.environ.get("NVCC"),
        home and f"{home}/bin/nvcc",
        "nvcc",
        *(str(folder / "nvcc") for folder in python_tool_folders()),
        *last_resorts,
    ]
    programs = filter(None, (shutil.which(name) for name in names if name))
    return next((x for x in programs if _release(x) in ARCHITECTURES), None)


def build_requirements() -> list[str]:
    """What pip must fetch if TF_CTC_OPS_CUDA=1 and the environment names no compiler."""
    return PYPI_COMPILER if _wanted() == "1" and not _search() else []


def find_nvcc() -> str | None:
    """TF_CTC_OPS_CUDA=0 leaves CUDA out, and =1 insists on it."""
    nvcc = None if _wanted() == "0" else _search("/usr/local/cuda/bin/nvcc")
    if not nvcc and _wanted() == "1":
        raise SystemExit(
            "TF_CTC_OPS_CUDA=1, but there is no nvcc 12 or 13 in NVCC, CUDA_HOME, PATH or this "
            f"Python environment. To get one: pip install {shlex.join(PYPI_COMPILER)}"
        )
    return nvcc


def _architecture_flags(nvcc: str, chosen: Sequence[int]) -> list[str]:
    known = run(nvcc, "--list-gpu-code").split()
    numbers = chosen or [x for x in ARCHITECTURES[_release(nvcc)] if f"sm_{x}" in known]
    ptx = min(numbers[-1], NEWEST_PTX)
    return [
        *(f"-gencode=arch=compute_{min(x, NEWEST_PTX)},code=sm_{x}" for x in numbers),
        f"-gencode=arch=compute_{ptx},code=compute_{ptx}",
        f"-DCTC_ARCHITECTURES={'+'.join(map(str, numbers))}",
    ]


def static_runtime(nvcc: str) -> Path:
    plan = run(nvcc, "--dryrun", "program.o")
    words = shlex.split(" ".join(re.findall(r"LIBRARIES=(.*)", plan)))
    folders = [word[2:] for word in words if word.startswith("-L")]
    # PyPI's nvcc looks in lib64, but its libraries are in lib.
    folders.append(str(Path(nvcc).resolve().parents[1] / "lib"))
    for folder in [*folders, f"/usr/lib/{os.uname().machine}-linux-gnu"]:
        if (library := Path(folder, "libcudart_static.a")).exists():
            return library
    raise SystemExit(
        f"{nvcc} comes without libcudart_static.a; TF_CTC_OPS_CUDA=0 builds without CUDA"
    )


def _sources() -> list[str]:
    text = (ROOT / "cc" / "sources.bzl").read_text()
    layers = json.loads(text[text.index("{") : text.rindex("}") + 1])["layers"]
    return [f"cc/cuda/{name}" for name in layers["cuda"]]


def build(nvcc: str, output: Path, more_flags: Sequence[str]) -> str:
    """Returns ptxas's report of registers and spills."""
    chosen = [int(x.removeprefix("-arch=sm_")) for x in more_flags if x.startswith("-arch=")]
    others = [x for x in more_flags if not x.startswith("-arch=")]
    flags = [*NVCC_FLAGS, *others, "-Xptxas=-v", *_architecture_flags(nvcc, chosen)]
    with tempfile.TemporaryDirectory() as name:
        objects = {source: Path(name, Path(source).stem + ".o") for source in _sources()}
        try:
            with ThreadPoolExecutor() as pool:
                reports = list(
                    pool.map(lambda x: run(nvcc, *flags, "-c", x, "-o", objects[x]), objects)
                )
        except SystemExit as failure:
            raise SystemExit(f"{failure}\nTF_CTC_OPS_CUDA=0 builds without CUDA.") from None
        # TensorFlow exports stubs with the runtime's names, which would silently win at link
        # time. So bind to the real runtime first, and then hide it.
        run(
            "ld",
            "-r",
            "--force-group-allocation",
            *objects.values(),
            static_runtime(nvcc),
            "-o",
            output,
        )
    run("objcopy", "--wildcard", "--keep-global-symbol=_ZN6tf_ctc4cuda*", output)
    return "".join(reports)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(json.dumps([find_nvcc() or "", os.path.realpath(sys.executable)]))
    else:
        Path(sys.argv[3]).write_text(build(sys.argv[1], Path(sys.argv[2]).absolute(), sys.argv[4:]))
