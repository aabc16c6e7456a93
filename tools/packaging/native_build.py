"""Builds the native files with a plain compiler, from the lists that Bazel reads."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from target_tensorflow import TensorFlow

ROOT = Path(__file__).resolve().parents[2]
NATIVE_FILES = ("libtf_ctc_ops.so", "build_info.json")
# A file with TensorFlow's headers takes about a gigabyte to compile.
MAX_JOBS = 8


def read_settings() -> dict[str, Any]:
    module = ast.parse((ROOT / "cc" / "sources.bzl").read_text())
    return {
        ast.unparse(node.targets[0]): ast.literal_eval(node.value)
        for node in module.body
        if isinstance(node, ast.Assign)
    }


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


def run(*command: str | Path) -> None:
    print(shlex.join(map(str, command)), flush=True)
    subprocess.run(command, cwd=ROOT, check=True)


def build(tensorflow: TensorFlow, output: Path) -> None:
    """Writes NATIVE_FILES into `output`."""
    settings = read_settings()
    compiler = find_compiler()
    tensorflow_flags = [
        *(f"-isystem{tensorflow.root / folder}" for folder in settings["TENSORFLOW_INCLUDES"]),
        *(f"-D{define}" for define in settings["TENSORFLOW_DEFINES"]),
    ]
    # The slowest files, which include TensorFlow, go first.
    sources = [
        (layer, name) for layer, names in reversed(settings["SOURCES"].items()) for name in names
    ]
    with tempfile.TemporaryDirectory() as folder:

        def compile_source(source: tuple[str, str]) -> Path:
            layer, name = source
            target = Path(folder, f"{layer}_{name.replace('/', '_')}.o")
            flags = settings["COMPILE_FLAGS"] + (tensorflow_flags if layer in ("tf", "xla") else [])
            run(*compiler, *flags, "-I.", "-c", f"cc/{layer}/{name}", "-o", target)
            return target

        with ThreadPoolExecutor(min(MAX_JOBS, len(os.sched_getaffinity(0)))) as pool:
            objects = list(pool.map(compile_source, sources))
        # GNU ld takes a minute over TensorFlow's symbols.
        linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
        run(
            *compiler,
            "-shared",
            *linker,
            *objects,
            *(tensorflow.root / name for name in settings["TENSORFLOW_LIBRARIES"]),
            *settings["LINK_FLAGS"],
            "-o",
            output / "libtf_ctc_ops.so",
        )
    (output / "build_info.json").write_text(json.dumps({"tensorflow_version": tensorflow.version}))


def copy_prebuilt(tensorflow: TensorFlow, source: Path, output: Path) -> None:
    """Takes NATIVE_FILES from Bazel's output instead."""
    built_for = json.loads((source / "build_info.json").read_text())["tensorflow_version"]
    if built_for != tensorflow.version:
        raise SystemExit(f"{source} was built for TensorFlow {built_for}, not {tensorflow.version}")
    for name in NATIVE_FILES:
        # A running process may have the old file mapped.
        (output / name).unlink(missing_ok=True)
        shutil.copyfile(source / name, output / name)
