"""Runs the programs that the build scripts and the hardware check need."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(os.path.abspath(__file__)).parents[2]

Command = Sequence[str | Path]


def run(*command: str | Path) -> str:
    """Returns all that the command printed."""
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"{shlex.join(map(str, command))}\n{result.stdout}")
    return result.stdout
