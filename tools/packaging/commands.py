"""The settings and processes that the builds outside Bazel share."""

import ast
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(os.path.abspath(__file__)).parents[2]
SETTINGS: dict[str, Any] = {
    ast.unparse(node.targets[0]): ast.literal_eval(node.value)
    for node in ast.parse((ROOT / "cc" / "sources.bzl").read_text()).body
    if isinstance(node, ast.Assign)
}
# A file with TensorFlow's headers takes about a gigabyte to compile.
MAX_JOBS = 8

Command = Sequence[str | Path]


def run(*command: str | Path) -> str:
    """Returns all that the command printed."""
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"{shlex.join(map(str, command))}\n{result.stdout}")
    return result.stdout


def run_all(commands: Iterable[Command]) -> list[str]:
    with ThreadPoolExecutor(min(MAX_JOBS, len(os.sched_getaffinity(0)))) as pool:
        return list(pool.map(lambda command: run(*command), commands))


def find_compiler() -> list[str]:
    names = [os.environ["CXX"]] if os.environ.get("CXX") else ["c++", "g++", "clang++"]
    for name in names:
        command = shlex.split(name)
        if shutil.which(command[0]):
            return command
    raise SystemExit(
        f"tf_ctc_ops needs a C++17 compiler, and found none of: {', '.join(names)}. "
        "Install g++ or clang, or name one in CXX."
    )


def sources_of(*layers: str) -> list[str]:
    return [f"cc/{layer}/{name}" for layer in layers for name in SETTINGS["SOURCES"][layer]]


def object_of(source: str, folder: Path) -> Path:
    return folder / (source.replace("/", "_") + ".o")


def compile_command(source: str, folder: Path, flags: Command) -> Command:
    output = object_of(source, folder)
    return [*find_compiler(), *SETTINGS["COMPILE_FLAGS"], *flags, "-I.", "-c", source, "-o", output]


def link_library(output: Path, *inputs: str | Path) -> None:
    # GNU ld takes a minute over TensorFlow's symbols.
    linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
    run(*find_compiler(), "-shared", *linker, *inputs, "-pthread", "-ldl", "-lrt", "-o", output)
