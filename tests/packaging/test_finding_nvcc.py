"""Where the build looks for nvcc."""

import importlib
import shutil

import pytest
from helpers import ROOT


@pytest.fixture
def cuda_build(monkeypatch, tmp_path):
    """The build script, on a machine whose only programs are those under `tmp_path`."""
    monkeypatch.syspath_prepend(ROOT / "tools" / "packaging")
    module = importlib.import_module("cuda_build")
    for name in ("NVCC", "CUDA_HOME", "TF_CTC_OPS_CUDA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.syspath_prepend(tmp_path / "site")
    which = shutil.which

    def only_ours(name):
        assert name != "/bin/nvcc"
        return which(name) if name == "nvcc" or name.startswith(str(tmp_path)) else None

    monkeypatch.setattr(shutil, "which", only_ours)
    return module


def install_nvcc(folder, release):
    folder.mkdir(parents=True)
    program = folder / "nvcc"
    program.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'")
    program.chmod(0o755)
    return str(program)


def test_the_order_of_the_search(cuda_build, monkeypatch, tmp_path):
    assert cuda_build.find_nvcc() is None
    from_pypi = install_nvcc(tmp_path / "site/nvidia/cu13/bin", "13.0")
    assert cuda_build.find_nvcc() == from_pypi
    on_path = install_nvcc(tmp_path / "path", "12.9")
    assert cuda_build.find_nvcc() == on_path
    in_home = install_nvcc(tmp_path / "home/bin", "12.4")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    assert cuda_build.find_nvcc() == in_home


def test_pip_fetches_a_compiler_only_if_one_is_wanted_and_missing(
    cuda_build, monkeypatch, tmp_path
):
    install_nvcc(tmp_path / "path", "11.8")
    assert cuda_build.build_requirements() == []
    monkeypatch.setenv("TF_CTC_OPS_CUDA", "1")
    assert "nvidia-cuda-nvcc==13.0.*" in cuda_build.build_requirements()
    with pytest.raises(SystemExit, match=r"pip install .*nvidia-cuda-nvcc"):
        cuda_build.find_nvcc()
    install_nvcc(tmp_path / "site/nvidia/cu13/bin", "13.0")
    assert cuda_build.build_requirements() == []
