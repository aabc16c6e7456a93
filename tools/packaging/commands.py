"""Builds with Ninja instead of Bazel, for pip, the sanitizers and the hardware check."""

import ast
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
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
# Parsing these standard headers takes a third of the time of a typical file.
COMMON_HEADERS = ("algorithm", "cmath", "functional", "memory", "optional", "string", "vector")

Command = Sequence[str | Path]


def run(*command: str | Path) -> str:
    """Returns all that the command printed."""
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"{shlex.join(map(str, command))}\n{result.stdout}")
    return result.stdout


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


class Build:
    """Collects steps, and runs those whose outputs in `folder` are out of date."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._steps: dict[Path, str] = {}

    def step(self, name: str, inputs: Sequence[str | Path], *command: str | Path) -> Path:
        """Adds `command -o name`, and returns the output. A compiler also gets to list headers."""

        def escaped(path: str | Path) -> str:
            return re.sub(r"[$ :]", r"$\g<0>", str(path))

        output = self.folder / name
        compiles = "-c" in command
        words = [*command, "-o", output, *(["-MMD", "-MF", f"{output}.d"] if compiles else [])]
        self._steps[output] = (
            f"build {escaped(output)}: run {' '.join(map(escaped, inputs))}\n"
            f"  line = {escaped(shlex.join(map(str, words)))}\n"
            + (f"  depfile = {escaped(output)}.d\n" if compiles else "")
        )
        return output

    def compile(
        self, sources: Sequence[str], flags: Command, needs: Sequence[Path] = ()
    ) -> list[Path]:
        start = [*find_compiler(), *SETTINGS["COMPILE_FLAGS"]]
        return [
            self.step(x.replace("/", "_") + ".o", [x, *needs], *start, *flags, "-I.", "-c", x)
            for x in sources
        ]

    def compile_library(self, sources: Sequence[str], flags: Command) -> list[Path]:
        """Compiles many files, with the common headers precompiled. A build has one such call."""
        header = self.folder / "common.h"
        text = "".join(f"#include <{name}>\n" for name in COMMON_HEADERS)
        if not header.exists() or header.read_text() != text:
            self.folder.mkdir(parents=True, exist_ok=True)
            header.write_text(text)
        start = [*find_compiler(), *SETTINGS["COMPILE_FLAGS"], *flags]
        # GCC and Clang both look for this name beside the header.
        precompiled = self.step("common.h.gch", [header], *start, "-xc++-header", "-c", header)
        return self.compile(sources, ["-include", header, *flags], [precompiled])

    def link(self, name: str, inputs: Sequence[Path], *flags: str | Path) -> Path:
        return self.step(
            name, inputs, *find_compiler(), *inputs, *flags, "-pthread", "-ldl", "-lrt"
        )

    def engine(self, flags: Command, objects: Sequence[Path] = ()) -> Path:
        """Adds libtf_ctc.so with further `objects`, and libwarpctc.so. It needs XLA's headers."""
        own = self.compile_library(sources_of(*SETTINGS["ENGINE_LAYERS"]), flags)
        engine = self.link(
            "libtf_ctc.so", [*own, *objects], "-shared", *SETTINGS["ENGINE_LINK_FLAGS"]
        )
        self.adapter("libwarpctc.so", "warpctc", flags, *SETTINGS["WARPCTC_LINK_FLAGS"])
        return engine

    def adapter(self, name: str, layer: str, flags: Command, *link_flags: str | Path) -> Path:
        own = self.compile(sources_of(layer), [*flags, *SETTINGS["ADAPTER_FLAGS"]])
        return self.link(name, [*own, self.folder / "libtf_ctc.so"], "-shared", *link_flags)

    def run(self) -> str:
        """Returns all that the steps printed."""
        if not shutil.which("ninja"):
            raise SystemExit("tf_ctc_ops builds with Ninja. Run: pip install ninja")
        self.folder.mkdir(parents=True, exist_ok=True)
        plan = self.folder / "build.ninja"
        rule = "rule run\n  command = $line\n  description = $out\n"
        plan.write_text(f"builddir = {self.folder}\n{rule}{''.join(self._steps.values())}")
        return run("ninja", "-f", plan, f"-j{min(MAX_JOBS, len(os.sched_getaffinity(0)))}")
