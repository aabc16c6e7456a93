"""What Bazel builds: the wheel, installed away from the checkout, and the ops for a server."""

import os
import subprocess
import sys
import zipfile

import pytest
import tensorflow as tf
from helpers import ROOT, output_of, run_python

import tf_ctc_ops as ctc

pytestmark = pytest.mark.bazel

BAZEL = ["env", f"PYTHON={sys.executable}", "tools/bazel.sh"]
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
    assert needs[0].endswith("numpy>=1.26")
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


def test_a_server_links_every_op():
    assert "PASSED" in output_of(*BAZEL, "test", "//tests/native:serving_test")


@pytest.mark.skipif(not ctc.sysconfig.get_build_info()["is_cuda_build"], reason="there is no nvcc")
def test_nvcc_gets_the_abi_of_the_host_compiler():
    flag, query = "-D_GLIBCXX_USE_CXX11_ABI=0", [*BAZEL, "aquery", "//cc/cuda:compile"]
    assert flag in output_of(*query, f"--cxxopt={flag}")
    assert flag not in output_of(*query)
