"""Adds the native build and the TensorFlow pin to what pyproject.toml declares."""

import os
import sys
import tempfile
from pathlib import Path

import setuptools
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

sys.path.insert(0, str(Path(__file__).resolve().parent / "tools" / "packaging"))

import commands
import native_build
import target_tensorflow

TENSORFLOW = target_tensorflow.find() if target_tensorflow.is_wanted() else None
REQUIREMENTS = ["numpy", "tqdm"]
if target_tensorflow.is_wanted():
    REQUIREMENTS.append(TENSORFLOW.requirement if TENSORFLOW else target_tensorflow.ANY_SUPPORTED)


class BuildWithNativeFiles(build_py):
    def run(self) -> None:
        super().run()
        if target_tensorflow.is_wanted() and TENSORFLOW is None:
            raise SystemExit(f"First run: pip install '{target_tensorflow.ANY_SUPPORTED}'")
        base = commands.ROOT if self.editable_mode else Path(self.build_lib).resolve()
        prebuilt = os.environ.get("TF_CTC_OPS_PREBUILT")
        folder = Path(prebuilt or Path(build_base, "native"))
        if not prebuilt:
            native_build.build(TENSORFLOW, folder)
        native_build.install(TENSORFLOW, folder, base / "tf_ctc_ops")


class PlatformDistribution(setuptools.Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The libraries do not use Python's C API."""
        return "py3", "none", super().get_tag()[2]


# A new build folder keeps files of earlier builds out of the wheel.
with tempfile.TemporaryDirectory() as build_base:
    setuptools.setup(
        distclass=PlatformDistribution,
        cmdclass={"build_py": BuildWithNativeFiles, "bdist_wheel": AnyPythonWheel},
        install_requires=REQUIREMENTS,
        options={"build": {"build_base": build_base}},
    )
