"""The CUDA build, and its kernels on a GPU if there is one. See also test_emulated.py."""

import importlib
import json
import os
import re
import sys

import pytest
import tensorflow as tf
from helpers import ROOT, loss_and_gradient, output_of, random_batch
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc
from tf_ctc_ops._command import check_tensorflow, self_check

INFO = ctc.sysconfig.get_build_info()
needs_cuda_build = pytest.mark.skipif(not INFO["is_cuda_build"], reason="built without nvcc")
needs_gpu = pytest.mark.skipif(
    not (INFO["is_cuda_build"] and tf.config.list_physical_devices("GPU")), reason="no GPU"
)


def test_hardware_check_outlives_steps_that_crash_or_hang(tmp_path, monkeypatch):
    for folder in ("packaging", "gpu_check"):
        monkeypatch.syspath_prepend(ROOT / "tools" / folder)
    report = importlib.import_module("check_report").Report(tmp_path / "report.md", tmp_path, False)
    report.run("peer", ["sh", "-c", "echo last words; kill -SEGV $$"], 30, is_peer=True)
    report.run("hang", ["sh", "-c", "sleep 600; true"], 0.5)
    assert report.run("next", ["echo", "fine"], 30) == ["fine"]
    assert (report.finish(), report.failures) == (1, ["hang"])
    text = (tmp_path / "report.md").read_text()
    for part in ("PEER FAILED: peer (exit status -11)", "last words", "hang (stopped after"):
        assert part in text


@needs_cuda_build
def test_no_kernel_spills():
    report = (ROOT / ".cache" / "build" / "cc" / "cuda" / "resources.txt").read_text()
    pattern = (
        r"entry function '(\w+)' for '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers"
    )
    kernels = re.findall(pattern, report, re.DOTALL)
    assert {kernel[1] for kernel in kernels} == set(INFO["cuda_compute_capabilities"][:-1])
    assert any("SweepIf" in kernel[0] for kernel in kernels)
    assert [kernel for kernel in kernels if int(kernel[2])] == []


@needs_cuda_build
def test_cuda_runtime_is_private():
    """Otherwise TensorFlow's stubs of the same names would take its place."""
    symbols = output_of("nm", "-D", os.path.join(ctc.sysconfig.get_lib(), "libtf_ctc.so"))
    assert "dlopen" in symbols
    assert re.findall(r" _*cuda[A-Z]\w+", symbols) == []


@needs_cuda_build
def test_gpu_kernels_are_registered():
    from tensorflow.python.framework import kernels

    oldest = ["sm_60", "sm_70"] if INFO["cuda_version"].startswith("12") else ["sm_75"]
    has_blackwell = tuple(map(int, INFO["cuda_version"].split("."))) >= (12, 8)
    newest = ["sm_100", "sm_120"] if has_blackwell else []
    assert INFO["cuda_compute_capabilities"] == [*oldest, "sm_80", "sm_90", *newest, "compute_90"]
    for op in (
        "Loss",
        "LossGrad",
        "Posteriors",
        "CountErrors",
        "GreedyDecoder",
        "BeamSearchDecoder",
    ):
        devices = {
            k.device_type for k in kernels.get_registered_kernels_for_op("TfCtc" + op).kernel
        }
        assert devices >= ({"GPU"} if "Decoder" in op else {"GPU", "XLA_GPU_JIT"})


@pytest.fixture(scope="module")
def cuda_caller(tmp_path_factory):
    nvcc, _ = json.loads(output_of(sys.executable, "tools/packaging/cuda_build.py"))
    program, folder = tmp_path_factory.mktemp("cuda") / "caller", ctc.sysconfig.get_lib()
    link = [f"-L{folder}", "-lwarpctc", f"-Xlinker=-rpath={folder}", "-o", program]
    output_of(nvcc, "examples/warpctc_cuda.cu", f"-I{ctc.sysconfig.get_include()}", *link)
    return program


@needs_cuda_build
def test_cuda_caller_links(cuda_caller):
    assert "compute_ctc_loss" in output_of("nm", "-D", "--undefined-only", cuda_caller)


@needs_gpu
def test_cuda_caller_runs(cuda_caller):
    assert output_of(cuda_caller) == "costs 1.3863 1.6740 0.0000\n"


@needs_gpu
@pytest.mark.parametrize("jit", [False, True])
def test_loss_on_a_gpu(rng, jit):
    batch = random_batch(rng)
    loss = tf.function(
        lambda logits: ctc.ctc_loss(**batch.arguments(logits=logits), backend="native"),
        jit_compile=jit,
    )
    with tf.device("GPU:0"):
        assert "GPU" in ctc.ctc_loss(**batch.arguments()).device
        results = loss_and_gradient(loss, logits=batch.logits)
    for actual, expected in zip(results, batch.expected(), strict=True):
        assert_allclose(actual, expected, rtol=1e-6, atol=2e-6)


def test_check_command(monkeypatch, capsys):
    output = output_of(sys.executable, "-m", "tf_ctc_ops", "check")
    assert f"is_cuda_build: {INFO['is_cuda_build']}" in output
    assert len(re.findall(r"CPU:0 .* ok", output)) == 7
    monkeypatch.setattr(check_tensorflow, "LOSSES", [0.0, 0.0])
    assert not self_check.run()
    assert "FAILED" in capsys.readouterr().out
