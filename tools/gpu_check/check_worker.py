"""Runs one step of the hardware check, and prints its results as records. run.py starts it."""

import json
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(_ROOT / "tools" / "packaging"), str(_ROOT / "benchmarks")]
sys.path.insert(0, str(_ROOT))
# The check must behave as on a machine without TensorFlow.
sys.modules["tensorflow"] = None  # type: ignore[assignment]
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
if EMULATE := "--emulate" in sys.argv:
    os.environ["JAX_PLATFORMS"] = "cpu"

import check_build  # noqa: E402
import check_cases  # noqa: E402
import check_frameworks  # noqa: E402
import check_sizes  # noqa: E402
import check_speed  # noqa: E402
import cuda_build  # noqa: E402
import jax  # noqa: E402
import torch  # noqa: E402
from check_kernels import Kernels  # noqa: E402
from check_report import RECORD_MARK, Record  # noqa: E402
from commands import run  # noqa: E402


def describe_machine() -> Record:
    versions = {
        "Python": platform.python_version(),
        "PyTorch": torch.__version__,
        "JAX": jax.__version__,
    }
    if EMULATE:
        return versions
    if not (torch.cuda.is_available() and (nvcc := cuda_build.find_nvcc())):
        raise SystemExit("This needs nvcc, and a GPU that PyTorch sees. Otherwise try --emulate.")
    return {
        "GPU": torch.cuda.get_device_name(),
        "compute capability": "{}.{}".format(*torch.cuda.get_device_capability()),
        "nvcc": run(nvcc, "--version").split()[-1],
        "cuDNN": torch.backends.cudnn.version(),
        **versions,
    }


def run_step(step: str, contender: str, folder: Path) -> Iterator[Record]:
    if step == "machine":
        yield describe_machine()
    elif step == "build":
        check_build.build(folder, None if EMULATE else torch.cuda.get_device_capability())
    elif step == "cases":
        yield {"cases": check_cases.run_cases(Kernels(folder, EMULATE))}
    elif step == "frameworks":
        check_frameworks.CHECKS[contender](Kernels(folder, EMULATE).device)
    elif step == "sizes":
        Kernels(folder, EMULATE)
        torch.manual_seed(0)
        check_sizes.CHECKS[contender]()
    elif step == "loss":
        yield from check_speed.time_loss(Kernels(folder, EMULATE), contender)
    else:
        yield from check_speed.time_beam_search(Kernels(folder, EMULATE), contender)


if __name__ == "__main__":
    for record in run_step(sys.argv[1], sys.argv[2], Path(sys.argv[3])):
        print(RECORD_MARK + json.dumps(record))
