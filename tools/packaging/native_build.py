"""Builds the native files with a plain compiler, from the lists that Bazel reads."""

import importlib.util
import json
import shutil
from pathlib import Path

import cuda_build
from commands import ROOT, SETTINGS, Build
from target_tensorflow import TensorFlow

NATIVE_FILES = (
    "libtf_ctc.so",
    "libwarpctc.so",
    "include/ctc.h",
    "include/tf_ctc.h",
    "build_info.json",
)
OP_LIBRARY = "libtf_ctc_ops.so"


def _header_folders(tensorflow: TensorFlow | None) -> list[Path]:
    """XLA's FFI headers, which the JAX loss needs, come with TensorFlow and with jaxlib."""
    if tensorflow:
        return [tensorflow.root / x for x in SETTINGS["TENSORFLOW_INCLUDES"]]
    spec = importlib.util.find_spec("jaxlib")
    if spec is None or spec.origin is None:
        raise SystemExit("A build without TensorFlow needs XLA's headers. Run: pip install jaxlib")
    return [Path(spec.origin).with_name("include")]


def build(tensorflow: TensorFlow | None, folder: Path) -> None:
    """Writes the native files, and the objects that they are made of, into `folder`."""
    nvcc, version = cuda_build.find_nvcc(), tensorflow and tensorflow.version
    print(f"Compiling for TensorFlow {version or 'none'}, with {nvcc or 'no nvcc'}", flush=True)
    # Every file takes TensorFlow's defines, because they choose the C++ ABI.
    defines = [f"-D{define}" for define in SETTINGS["TENSORFLOW_DEFINES"]]
    flags = [*defines, *(f"-isystem{x}" for x in _header_folders(tensorflow))]
    (folder / "include").mkdir(parents=True, exist_ok=True)
    kernels = [folder / "cuda.o"] if nvcc else []
    if nvcc:
        flags.append("-DCTC_WITH_CUDA")
        cuda_build.build(nvcc, kernels[0], defines)
    steps = Build(folder)
    steps.engine(flags, kernels)
    if tensorflow:
        libraries = [tensorflow.root / library for library in SETTINGS["TENSORFLOW_LIBRARIES"]]
        # GNU ld takes a minute over TensorFlow's symbols.
        linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
        steps.adapter(OP_LIBRARY, "tf", flags, *linker, *libraries, *SETTINGS["OPS_LINK_FLAGS"])
    steps.run()
    for header in "warpctc/ctc.h", "capi/tf_ctc.h":
        shutil.copy(ROOT / "cc" / header, folder / "include")
    (folder / "build_info.json").write_text(json.dumps({"tensorflow_version": version}))


def install(tensorflow: TensorFlow | None, source: Path, output: Path) -> None:
    """Takes the native files from a folder, such as Bazel's output."""
    built_for = json.loads((source / "build_info.json").read_text())["tensorflow_version"]
    if built_for != (version := tensorflow and tensorflow.version):
        raise SystemExit(f"{source} was built for TensorFlow {built_for}, not {version}")
    for name in (*NATIVE_FILES, OP_LIBRARY):
        (output / name).parent.mkdir(exist_ok=True)
        # A running process may have the old file mapped.
        (output / name).unlink(missing_ok=True)
        if tensorflow or name != OP_LIBRARY:
            shutil.copyfile(source / name, output / name)
