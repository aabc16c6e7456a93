"""Runs the CUDA kernels on the emulator.

These suites take minutes, so each runs only when its inputs have changed. When one passes, it
writes a hash of its inputs to emulator/passed. Commit that file, or delete it to force a run.
"""

import contextlib
import hashlib
import re
import sys

import pytest
from helpers import ROOT, output_of

BAZEL = ["env", f"PYTHON={sys.executable}", "tools/bazel.sh"]
KERNELS = ["tools/bazel_rules/flags.bzl", "cc/core/*", "cc/cuda/*", "tests/native/emulator/*"]
CPP_TESTS = [
    f"tests/native/{name}" for name in ("batch.h", "testing.h", "cuda_*", "emulator_test.cc")
]
ADAPTERS = ["cc/ops/*", "cc/xla/*", "tests/integration/cases/*"]


@contextlib.contextmanager
def only_if_changed(suite, patterns):
    digest = hashlib.sha256()
    for pattern in [*patterns, "tests/native/test_emulated.py"]:
        files = sorted(path for path in ROOT.glob(pattern) if path.is_file())
        assert files, f"nothing matches {pattern}"
        for path in files:
            digest.update(path.read_bytes())
    record = ROOT / "tests" / "native" / "emulator" / "passed" / suite
    if record.exists() and record.read_text().strip() == digest.hexdigest():
        pytest.skip(f"the {suite} suite has passed on the emulator with these very inputs")
    yield
    record.parent.mkdir(exist_ok=True)
    record.write_text(digest.hexdigest() + "\n")


def test_the_cpp_tests_pass():
    with only_if_changed("cpp", KERNELS + CPP_TESTS):
        output = output_of(
            *BAZEL, "test", "//tests/native:cuda_test", "//tests/native:emulator_test"
        )
        assert output.count("PASSED") == 2


def test_the_cpu_tests_pass_on_emulated_gpu_kernels():
    files = ["tests/integration/test_cases.py", "tests/loss/test_forced_align.py"]
    files += ["tests/loss/test_loss_*.py", "tests/loss/test_delay_penalty.py", "tests/search/*.py"]
    wrappers = [f"cc/tf/{name}" for name in ("adapter.h", "device.h", "*_kernels.*")]
    wrappers += ["tf_ctc_ops/_tensorflow/loss/*.py", "tf_ctc_ops/_tensorflow/labels/*.py"]
    with only_if_changed("tensorflow", KERNELS + ADAPTERS + wrappers + files):
        output_of(*BAZEL, "build", "//tests/native/emulator:libemulated_gpu_ops.so")
        paths = [path for pattern in files for path in sorted(ROOT.glob(pattern))]
        output = output_of(sys.executable, "-m", "pytest", "-q", "--emulate-cuda", *paths)
        assert int(re.search(r"(\d+) passed", output)[1]) > 300


@pytest.mark.needs("torch", "jax", "optax")
def test_the_hardware_check_passes(tmp_path):
    callers = [f"cc/capi/{name}" for name in ("torch.cc", "jax.cc", "platform.h", "entry_points.*")]
    callers += ["cc/warpctc/*", "tools/gpu_check/*", "examples/warpctc_cuda.cu"]
    callers += ["tf_ctc_ops/torch/*.py", "tf_ctc_ops/jax/*.py"]
    callers += ["tf_ctc_ops/_base/native.py", "tf_ctc_ops/_base/gpu_support.py"]
    callers += ["CMakeLists.txt", "cc/CMakeLists.txt", "cc/engine.exports"]
    with only_if_changed("hardware_check", KERNELS + CPP_TESTS + ADAPTERS + callers):
        path = tmp_path / "report.md"
        output_of(sys.executable, "tools/gpu_check/run.py", "--emulate", "--report", path)
        report = path.read_text()
        assert "26 cases gave their known answers" in report
        for step in (
            "cuda_test",
            "warpctc_cuda",
            "loss, ours, JAX",
            "beam, ours",
            "frameworks, 16-bit input",
            "frameworks, alignment",
            "frameworks, other losses",
            "frameworks, error counts",
        ):
            assert f"passed: {step}" in report
        times = r" [\d.]+ / n/a \|"
        assert len(re.findall(rf"^\|.+?\|{times * 4} n/a / n/a \|{times}$", report, re.M)) == 6
        errors = re.findall(r"^\| ours.+x / n/a \| (\S+) \|$", report, re.M)
        assert len(errors) == 3
        assert max(map(float, errors)) < 2e-5
        assert "SKIPPED, needs a GPU: compute-sanitizer" in report
        assert "SKIPPED, needs a GPU: graph capture" in report
        assert "PEER FAILED: beam, torchaudio" in report
        assert "Nothing failed" in report
