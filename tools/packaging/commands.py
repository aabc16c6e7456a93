"""Compiles and links without Bazel, for pip, the sanitizers and the hardware check."""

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

# The layers that need neither TensorFlow nor CUDA.
CPU_LAYERS = ("simd", "lattice", "labels", "decoder", "aligner", "ngram", "tokenizer", "unicode")
CPU_LAYERS += ("cpu", "core")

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


def _is_current(output: Path, command: Command) -> bool:
    """Whether the same command made `output`, after the last change to anything that it read."""
    record, rule = output.with_suffix(".command"), output.with_suffix(".d")
    if not (output.exists() and record.exists() and record.read_text() == repr(command)):
        return False
    inputs = [ROOT / name for name in rule.read_text().replace("\\\n", " ").split()[1:]]
    return all(x.exists() and x.stat().st_mtime < output.stat().st_mtime for x in inputs)


def compile_objects(sources: Sequence[str], folder: Path, flags: Command) -> list[Path]:
    """Returns an object in `folder` for each source, and reuses those that are up to date."""
    folder.mkdir(parents=True, exist_ok=True)
    start = [*find_compiler(), *SETTINGS["COMPILE_FLAGS"], *flags, "-I.", "-MMD", "-c"]
    commands = {
        (output := object_of(source, folder)): [*start, source, "-o", output] for source in sources
    }
    stale = {output: x for output, x in commands.items() if not _is_current(output, x)}
    run_all(stale.values())
    for output, command in stale.items():
        output.with_suffix(".command").write_text(repr(command))
    return list(commands)


def link_command(output: Path, *inputs: str | Path) -> Command:
    return [*find_compiler(), *inputs, "-pthread", "-ldl", "-lrt", "-o", output]


def link_library(output: Path, *inputs: str | Path) -> None:
    # GNU ld takes a minute over TensorFlow's symbols.
    linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
    run(*link_command(output, "-shared", *linker, *inputs))


def link_c_library(folder: Path, flags: Command, kernels: Sequence[Path]) -> list[Path]:
    """Makes libwarpctc.so. Returns the objects below cc/capi, which other libraries link too."""
    below = [*compile_objects(sources_of("ops", *CPU_LAYERS), folder, flags), *kernels]
    own = compile_objects(sources_of("warpctc"), folder, flags)
    link_library(folder / "libwarpctc.so", *own, *below, *SETTINGS["C_LIBRARY_LINK_FLAGS"])
    return below


def link_bindings(folder: Path, flags: Command, below: Sequence[Path]) -> None:
    """Makes libtf_ctc_bindings.so. `flags` must find XLA's headers."""
    own = compile_objects(sources_of("capi", "xla"), folder, flags)
    link_library(folder / "libtf_ctc_bindings.so", *own, *below, *SETTINGS["BINDINGS_LINK_FLAGS"])
