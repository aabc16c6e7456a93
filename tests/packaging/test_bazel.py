"""The wheel, installed away from the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import tensorflow as tf
from helpers import ROOT, run_python

import tf_ctc_ops as ctc

MINOR = ".".join(tf.__version__.split(".")[:2])


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    environment = os.environ | {"PYTHON": sys.executable}
    subprocess.run([ROOT / "pip_pkg.sh", folder], env=environment, check=True)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture
def site(wheel, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", tmp_path, wheel], check=True)
    return tmp_path


def test_wheel_is_tagged_and_pinned_honestly(wheel):
    assert f"-py3-none-linux_{os.uname().machine}.whl" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        for name in (
            "py.typed",
            "include/ctc.h",
            "include/tf_ctc.h",
            "libwarpctc.so",
            "libtf_ctc.so",
        ):
            assert f"tf_ctc_ops/{name}" in archive.namelist()
        metadata = archive.read(f"tf_ctc_ops-{ctc.__version__}.dist-info/METADATA").decode()
    needs = [x for x in metadata.splitlines() if x.startswith("Requires-Dist") and "extra" not in x]
    assert len(needs) == 3
    assert needs[0].endswith("numpy")
    assert needs[1].endswith("tqdm")
    assert needs[2].endswith(f"=={MINOR}.*")


def test_installed_wheel_runs(site):
    code = """
import tf_ctc_ops as ctc
print(ctc.__file__, float(ctc.ctc_loss([[1]], [[[0.0, 0.0]]])[0]))
"""
    path, loss = run_python(code, cwd=site).split()
    assert path.startswith(str(site))
    assert float(loss) == pytest.approx(0.693147)


def test_another_tensorflow_gives_the_fix(site):
    info = site / "tf_ctc_ops" / "build_info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"tensorflow_version": "2.19.1"}))
    code = "try:\n import tf_ctc_ops\nexcept ImportError as error:\n print(error)"
    message = run_python(code, cwd=site)
    assert f"built for TensorFlow 2.19, but TensorFlow {tf.__version__}" in message
    assert "pip install --force-reinstall --no-deps" in message
