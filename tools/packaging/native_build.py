"""Builds the native files with a plain compiler, from the lists that Bazel reads."""

import json
import shutil
import tempfile
from pathlib import Path

import cuda_build
from commands import ROOT, SETTINGS, compile_command, link_library, object_of, run_all, sources_of
from target_tensorflow import TensorFlow

NATIVE_FILES = ("libtf_ctc_ops.so", "libwarpctc.so", "include/ctc.h", "build_info.json")


def build(tensorflow: TensorFlow, output: Path) -> None:
    """Writes NATIVE_FILES into `output`."""
    nvcc = cuda_build.find_nvcc()
    print(f"Compiling for TensorFlow {tensorflow.version}, with {nvcc or 'no nvcc'}", flush=True)
    flags = ["-DCTC_WITH_CUDA"] if nvcc else []
    tensorflow_flags = [
        *flags,
        *(f"-isystem{tensorflow.root / folder}" for folder in SETTINGS["TENSORFLOW_INCLUDES"]),
        *(f"-D{define}" for define in SETTINGS["TENSORFLOW_DEFINES"]),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cuda = [folder / "cuda.o"] if nvcc else []
        if nvcc:
            cuda_build.build(nvcc, cuda[0])
        # The slowest files, which include TensorFlow, go first.
        run_all(
            [
                compile_command(source, folder, tensorflow_flags)
                for source in sources_of("tf", "xla")[::-1]
            ]
            + [
                compile_command(source, folder, flags)
                for source in sources_of("cpu", "lm", "text", "core", "capi")
            ]
        )

        def objects(*layers: str) -> list[Path]:
            return [
                object_of(source, folder)
                for source in sources_of(*layers, "cpu", "lm", "text", "core")
            ] + cuda

        libraries = [tensorflow.root / library for library in SETTINGS["TENSORFLOW_LIBRARIES"]]
        link_library(
            folder / "libtf_ctc_ops.so", *objects("tf", "xla"), *libraries, *SETTINGS["LINK_FLAGS"]
        )
        link_library(folder / "libwarpctc.so", *objects("capi"), *SETTINGS["C_LIBRARY_LINK_FLAGS"])
        (folder / "include").mkdir()
        shutil.copyfile(ROOT / "cc" / "capi" / "ctc.h", folder / "include" / "ctc.h")
        (folder / "build_info.json").write_text(
            json.dumps({"tensorflow_version": tensorflow.version})
        )
        copy_prebuilt(tensorflow, folder, output)


def copy_prebuilt(tensorflow: TensorFlow, source: Path, output: Path) -> None:
    """Takes NATIVE_FILES from a folder, such as Bazel's output."""
    built_for = json.loads((source / "build_info.json").read_text())["tensorflow_version"]
    if built_for != tensorflow.version:
        raise SystemExit(f"{source} was built for TensorFlow {built_for}, not {tensorflow.version}")
    for name in NATIVE_FILES:
        (output / name).parent.mkdir(exist_ok=True)
        # A running process may have the old file mapped.
        (output / name).unlink(missing_ok=True)
        shutil.copyfile(source / name, output / name)
