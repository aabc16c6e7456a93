"""Finds nvcc, and compiles cc/cuda into one object. Bazel and pip both use this.

Without arguments, it prints the paths of nvcc and Python as JSON. With the arguments
NVCC OBJECT REPORT [FLAG...], it builds.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

# Bazel's sandbox links this file, and Python would look beside the original.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from commands import SETTINGS, object_of, run, run_all, sources_of


def find_nvcc() -> str | None:
    """TF_CTC_OPS_CUDA=0 leaves CUDA out, and =1 insists on it."""
    wanted = os.environ.get("TF_CTC_OPS_CUDA", "")
    if wanted not in ("", "0", "1"):
        raise SystemExit(f"TF_CTC_OPS_CUDA must be 0 or 1, not {wanted!r}")
    if wanted == "0":
        return None
    names = [
        os.environ.get("NVCC"),
        os.environ.get("CUDA_HOME", "") + "/bin/nvcc",
        "nvcc",
        "/usr/local/cuda/bin/nvcc",
    ]
    for nvcc in filter(None, (shutil.which(name) for name in names if name)):
        if re.search(r"release 1[23]\.", run(nvcc, "--version")):
            return nvcc
    if wanted == "1":
        raise SystemExit(
            "TF_CTC_OPS_CUDA=1, but there is no nvcc 12 or 13 in NVCC, CUDA_HOME or PATH"
        )
    return None


def _static_runtime(nvcc: str) -> Path:
    plan = run(nvcc, "--dryrun", "program.o")
    words = shlex.split(" ".join(re.findall(r"LIBRARIES=(.*)", plan)))
    folders = [word[2:] for word in words if word.startswith("-L")]
    for folder in [*folders, f"/usr/lib/{os.uname().machine}-linux-gnu"]:
        if (library := Path(folder, "libcudart_static.a")).exists():
            return library
    raise SystemExit(
        f"{nvcc} comes without libcudart_static.a; TF_CTC_OPS_CUDA=0 builds without CUDA"
    )


def build(nvcc: str, output: Path, host_flags: Sequence[str] = ()) -> str:
    """Returns ptxas's report of registers and spills. `host_flags` choose the C++ ABI."""
    flags = [*SETTINGS["NVCC_FLAGS"], *host_flags, "-Xptxas=-v", "-I."]
    with tempfile.TemporaryDirectory() as name:
        objects = {source: object_of(source, Path(name)) for source in sources_of("cuda")}
        try:
            reports = run_all(
                [nvcc, *flags, "-c", source, "-o", target] for source, target in objects.items()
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
            _static_runtime(nvcc),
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
