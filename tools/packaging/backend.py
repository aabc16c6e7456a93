"""The PEP 517 back end. It is scikit-build-core, told what this machine and environment have.

As a fixed build requirement, TensorFlow would be the newest release rather than the one that the
library is going to be loaded into.
"""

import importlib.util
import os
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import cuda_build
import target_tensorflow
from commands import ROOT
from scikit_build_core import build as scikit_build

# These hooks need nothing of ours.
build_sdist = scikit_build.build_sdist
get_requires_for_build_sdist = scikit_build.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = scikit_build.prepare_metadata_for_build_wheel
prepare_metadata_for_build_editable = scikit_build.prepare_metadata_for_build_wheel

Settings = dict[str, Any] | None

# Only its FFI headers are used, and the wheel does not depend on it. It has no release for Macs
# with Intel's processors.
JAXLIB = "jaxlib>=0.6.2; sys_platform != 'darwin' or platform_machine != 'x86_64'"
ZIG = "ziglang==0.17.*"
_IS_LINUX = sys.platform == "linux"


def _needs_zig() -> bool:
    """Microsoft's compiler cannot build the kernels, and PyPI has one that can."""
    return sys.platform == "win32" and "CXX" not in os.environ


def _folder_of(package: str) -> Path | None:
    spec = importlib.util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def _with_findings(settings: Settings) -> Settings:
    """Adds the options of CMakeLists.txt, except for those that the caller has given."""
    tensorflow = target_tensorflow.find() if target_tensorflow.is_wanted() else None
    if target_tensorflow.is_wanted() and tensorflow is None:
        raise SystemExit(f"First run: pip install '{target_tensorflow.ANY_SUPPORTED}'")
    headers = tensorflow.root if tensorflow else _folder_of("jaxlib")
    nvcc = cuda_build.find_nvcc() if _IS_LINUX else None
    version = tensorflow.version if tensorflow else "none"
    print(f"Compiling for TensorFlow {version}, with {nvcc or 'no nvcc'}", flush=True)
    found = {
        "cmake.define.TF_CTC_TENSORFLOWS": tensorflow and f"{version}={tensorflow.root}",
        "cmake.define.TF_CTC_XLA_HEADERS": headers and (headers / "include").as_posix(),
        "cmake.define.TF_CTC_NVCC": nvcc,
    }
    if _needs_zig() and (zig := _folder_of("ziglang")):
        os.environ.update(ZIG=(zig / "zig.exe").as_posix(), CMAKE_GENERATOR="Ninja")
        found["cmake.toolchain-file"] = str(Path(__file__).with_name("zig.cmake"))
    return {name: value for name, value in found.items() if value} | (settings or {})


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    needs = scikit_build.get_requires_for_build_wheel(config_settings)
    if not target_tensorflow.is_wanted():
        needs.append(JAXLIB)
    elif not target_tensorflow.find():
        needs.append(target_tensorflow.ANY_SUPPORTED)
    if _needs_zig():
        needs += [ZIG, "ninja"]
    return needs + (cuda_build.build_requirements() if _IS_LINUX else [])


get_requires_for_build_editable = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings = _with_findings(config_settings)
    return scikit_build.build_wheel(wheel_directory, settings, metadata_directory)


def _put_native_files_beside_the_source(wheel: zipfile.ZipFile) -> None:
    (ROOT / "tf_ctc_ops" / "op_libraries.json").unlink(missing_ok=True)
    for name in wheel.namelist():
        if name.startswith("tf_ctc_ops/") and not name.endswith((".py", "py.typed")):
            # A running process may have the old file mapped.
            (ROOT / name).unlink(missing_ok=True)
            wheel.extract(name, ROOT)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    """Makes a wheel that only puts the checkout on Python's path.

    scikit-build-core's own has an import hook, which would win over PYTHONPATH and the working
    folder. The benchmarks and tests choose other builds of the package through those.
    """
    with tempfile.TemporaryDirectory() as folder:
        name = build_wheel(folder, config_settings, metadata_directory)
        with zipfile.ZipFile(Path(folder, name)) as wheel:
            _put_native_files_beside_the_source(wheel)
            files = {x: wheel.read(x) for x in wheel.namelist() if ".dist-info/" in x}
    files["tf_ctc_ops.pth"] = os.fsencode(ROOT) + b"\n"
    record = next(x for x in files if x.endswith("/RECORD"))
    files[record] = "".join(f"{x},,\n" for x in files).encode()
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as editable:
        for path, content in files.items():
            editable.writestr(path, content)
    return name
