"""Builds the native files with a plain compiler, from the lists that Bazel reads."""

import json
import shutil
import tempfile
from pathlib import Path

import cuda_build
from commands import (
    ROOT,
    SETTINGS,
    compile_objects,
    link_bindings,
    link_c_library,
    link_library,
    sources_of,
)
from target_tensorflow import TensorFlow

NATIVE_FILES = (
    "libtf_ctc_ops.so",
    "libtf_ctc_bindings.so",
    "libwarpctc.so",
    "include/ctc.h",
    "build_info.json",
)


def build(tensorflow: TensorFlow, output: Path) -> None:
    """Writes NATIVE_FILES into `output`."""
    nvcc = cuda_build.find_nvcc()
    print(f"Compiling for TensorFlow {tensorflow.version}, with {nvcc or 'no nvcc'}", flush=True)
    # Every file takes TensorFlow's defines, because they choose the C++ ABI.
    defines = [f"-D{define}" for define in SETTINGS["TENSORFLOW_DEFINES"]]
    flags = [*defines, *(["-DCTC_WITH_CUDA"] if nvcc else [])]
    includes = [f"-isystem{tensorflow.root / x}" for x in SETTINGS["TENSORFLOW_INCLUDES"]]
    libraries = [tensorflow.root / library for library in SETTINGS["TENSORFLOW_LIBRARIES"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kernels = [folder / "cuda.o"] if nvcc else []
        if nvcc:
            cuda_build.build(nvcc, kernels[0], defines)
        below = link_c_library(folder, flags, kernels)
        link_bindings(folder, [*flags, *includes], below)
        adapters = compile_objects(sources_of("tf", "xla"), folder, [*flags, *includes])
        link_library(
            folder / "libtf_ctc_ops.so", *adapters, *below, *libraries, *SETTINGS["LINK_FLAGS"]
        )
        (folder / "include").mkdir()
        shutil.copyfile(ROOT / "cc" / "warpctc" / "ctc.h", folder / "include" / "ctc.h")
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
