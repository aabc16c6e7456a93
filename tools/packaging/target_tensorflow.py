"""The TensorFlow that a pip build compiles against.

pyproject.toml also names this module as a provider of dynamic metadata, for the wheel's pin.
"""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

SUPPORTED = ("2.20", "2.21", "2.22")
ANY_SUPPORTED = "tensorflow>=2.20,<2.23"


@dataclasses.dataclass(frozen=True)
class TensorFlow:
    distribution: str
    version: str
    root: Path

    @property
    def minor_version(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def requirement(self) -> str:
        """Minor versions differ in their C++ ABI, so a wheel pins its own."""
        return f"{self.distribution}=={self.minor_version}.*"


def is_wanted() -> bool:
    wanted = os.environ.get("TF_CTC_OPS_TENSORFLOW", "")
    if wanted not in ("", "0", "1"):
        raise SystemExit(f"TF_CTC_OPS_TENSORFLOW must be 0 or 1, not {wanted!r}")
    if wanted == "1" and sys.platform != "linux":
        raise SystemExit("TF_CTC_OPS_TENSORFLOW=1, but the ops build only on Linux")
    return wanted != "0" and sys.platform == "linux"


def _python_that_uv_installs_into() -> Path | None:
    """Unlike pip, uv builds with a Python of its own. So this chooses an environment as uv does.

    That is the active virtual environment, or else conda's, or else the nearest `.venv`. uv has
    replaced VIRTUAL_ENV with its own by now, but the active one is still on the path.
    """
    if "UV" not in os.environ:
        return None
    working_folder = Path(os.environ.get("PWD", "."))
    active = [
        Path(x).parent for x in os.get_exec_path() if (Path(x).parent / "pyvenv.cfg").exists()
    ]
    if os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        active.append(Path(os.environ["CONDA_PREFIX"]))
    nearby = [folder / ".venv" for folder in (working_folder, *working_folder.parents)]
    pythons = (x / "bin" / "python" for x in (*active, *nearby) if x != Path(sys.prefix))
    return next((x for x in pythons if x.exists()), None)


def find() -> TensorFlow | None:
    """Prefers the environment being installed into to the build's own environment."""
    finder = Path(__file__).with_name("find_tensorflow.py")
    # pip isolates a build through PYTHONPATH, which -E ignores.
    pythons = [[sys.executable, "-E"], [sys.executable]]
    if uv_target := _python_that_uv_installs_into():
        pythons.insert(1, [str(uv_target)])
    for python in pythons:
        result = subprocess.run([*python, finder], capture_output=True, text=True, check=False)
        if result.returncode == 0:
            found = json.loads(result.stdout)
            tensorflow = TensorFlow(found["distribution"], found["version"], Path(found["root"]))
            if tensorflow.minor_version not in SUPPORTED:
                raise SystemExit(
                    f"tf_ctc_ops builds against TensorFlow {', '.join(SUPPORTED)}, but this "
                    f"environment has {tensorflow.version}. Run: pip install '{ANY_SUPPORTED}'"
                )
            return tensorflow
    return None


def dynamic_metadata(_settings: Any, _project: Any) -> dict[str, list[str]]:
    if not is_wanted():
        return {"dependencies": []}
    return {"dependencies": [found.requirement if (found := find()) else ANY_SUPPORTED]}


def dynamic_wheel(_settings: Any) -> dict[str, bool]:
    """A wheel's dependencies differ from those of the source distribution that it is built from."""
    return {"dependencies": True}
