import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import platform
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

from tf_ctc_ops._base import library

TARGETS = ["neon"] if platform.machine() == "aarch64" else ["avx512", "avx2", "baseline"]


def pytest_addoption(parser):
    parser.addoption(
        "--emulate-cuda",
        action="store_true",
        help="put the GPU kernels, on the emulator, in the place of the CPU's",
    )


def pytest_configure(config):
    if config.getoption("--emulate-cuda"):
        tf.load_op_library(
            str(
                Path(__file__).parents[1] / "bazel-bin/tests/native/emulator/libemulated_gpu_ops.so"
            )
        )
        found = kernels.get_registered_kernels_for_op("TfCtcLoss").kernel
        assert any(kernel.device_type == "CPU" and kernel.priority > 0 for kernel in found)


def pytest_generate_tests(metafunc):
    if "simd_target" in metafunc.fixturenames and not metafunc.config.getoption("--emulate-cuda"):
        metafunc.parametrize("simd_target", TARGETS, indirect=True)


@pytest.fixture
def simd_target(request):
    """Runs a test on the CPU, once on each instruction set."""
    supported = library.simd_targets()
    target = getattr(request, "param", supported[0])
    if target not in supported:
        pytest.skip(f"this CPU has no {target}")
    library.use_simd_target(target)
    with tf.device("CPU:0"):
        yield target
    library.use_simd_target(supported[0])


@pytest.fixture
def cpu_kernels_only(request):
    if request.config.getoption("--emulate-cuda"):
        pytest.skip("a new process would use the CPU's kernels")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
