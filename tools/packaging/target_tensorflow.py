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


def find() -> TensorFlow | None:
    """Prefers the environment being installed into to pip's build environment."""
    finder = Path(__file__).with_name("find_tensorflow.py")
    # pip isolates a build through PYTHONPATH, which -E ignores.
    for flags in (["-E"], []):
        result = subprocess.run(
            [sys.executable, *flags, finder], capture_output=True, text=True, check=False
        )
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
