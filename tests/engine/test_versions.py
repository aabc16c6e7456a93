"""Our own version, and the oldest versions of the libraries that we work with."""

import ctypes
import json
import re
import sys
import types

import pytest
from helpers import ROOT, run_python

import tf_ctc_ops
from tf_ctc_ops._base import native, versions


def test_every_package_has_the_same_version():
    in_c = ctypes.CDLL(str(native.LIBRARY)).tf_ctc_version
    in_c.restype = ctypes.c_char_p
    in_javascript = json.loads((ROOT / "js" / "package.json").read_text())["version"]
    assert in_c().decode() == in_javascript == tf_ctc_ops.__version__


@pytest.mark.parametrize("module", versions.OLDEST)
def test_the_package_declares_what_it_checks(module):
    declared = re.findall(rf'"{module}>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    assert set(declared) == {versions.OLDEST[module][1]}


@pytest.mark.parametrize(
    ("module", "version", "ours", "needed"),
    [
        ("numpy", "1.25.2", "tf_ctc_ops", "NumPy 1.26"),
        ("jax", "0.6.2", "tf_ctc_ops.jax", "JAX 0.7"),
        ("torch", "2.4.1+cpu", "tf_ctc_ops.torch", "PyTorch 2.5"),
    ],
)
def test_an_older_library_is_named_with_the_version_needed(module, version, ours, needed):
    code = f"""
import sys, types
sys.modules["{module}"] = types.SimpleNamespace(__version__="{version}")
try:
    import {ours}
except ImportError as error:
    print(error)
"""
    assert f"needs {needed} or newer, but {version} is installed" in run_python(code)


@pytest.mark.parametrize("version", ["0.7.0", "0.10.2", "1.0.0rc1"])
def test_versions_compare_as_numbers(monkeypatch, version):
    monkeypatch.setitem(sys.modules, "jax", types.SimpleNamespace(__version__=version))
    assert versions.require("jax") is None
