"""Options and fixtures for all the tests. Only a test that needs TensorFlow imports it."""

import contextlib
import gc
import importlib.util
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import tf_ctc_ops as ctc
from tf_ctc_ops._base import native

ROOT = Path(__file__).parents[1]
TARGETS = ["neon"] if platform.machine() == "aarch64" else ["avx512", "avx2", "baseline"]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
if sys.dont_write_bytecode:
    # Every new process would compile the frameworks' sources again, which takes it many seconds.
    # So the tests keep bytecode in a folder of their own, and still write none beside the sources.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.pycache_prefix = os.environ.setdefault("PYTHONPYCACHEPREFIX", str(ROOT / ".cache/bytecode"))
    sys.dont_write_bytecode = False


def pytest_addoption(parser):
    parser.addoption(
        "--emulate-cuda",
        action="store_true",
        help="put the GPU kernels, on the emulator, in the place of the CPU's",
    )
    parser.addoption(
        "--extras-only",
        action="store_true",
        help="run only the tests marked `needs`, and fail those whose modules are missing",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "long: the test takes minutes, so it starts early")
    if config.getoption("--emulate-cuda"):
        import tensorflow as tf
        from tensorflow.python.framework import kernels

        tf.load_op_library(str(ROOT / "bazel-bin/tests/native/emulator/libemulated_gpu_ops.so"))
        found = kernels.get_registered_kernels_for_op("TfCtcLoss").kernel
        assert any(kernel.device_type == "CPU" and kernel.priority > 0 for kernel in found)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--extras-only"):
        items[:] = [item for item in items if item.get_closest_marker("needs")]
    # `--dist worksteal` deals out equal runs of the list. Two long tests then start side by side.
    long_ones, total = [item for item in items if item.get_closest_marker("long")], len(items)
    items[:] = [item for item in items if item not in long_ones]
    for number, item in enumerate(long_ones):
        items.insert(number * total // len(long_ones), item)


def pytest_collection_finish():
    # The frameworks have a million objects by now, which the collector need not visit each time.
    gc.freeze()


def pytest_runtest_setup(item):
    for module in (name for mark in item.iter_markers("needs") for name in mark.args):
        if not importlib.util.find_spec(module.partition(".")[0]):
            stop = pytest.fail if item.config.getoption("--extras-only") else pytest.skip
            stop(f"{module} is not installed; see the tests in docs/building.md")


def pytest_generate_tests(metafunc):
    emulated = metafunc.config.getoption("--emulate-cuda")
    if "simd_target" in metafunc.fixturenames and not emulated:
        metafunc.parametrize("simd_target", TARGETS, indirect=True)
    in_one_process = "cpu_kernels_only" not in metafunc.fixturenames
    if "execution_mode" in metafunc.fixturenames and in_one_process and not emulated:
        metafunc.parametrize("execution_mode", ["eager", "graph", "v1"], indirect=True)


@pytest.fixture
def execution_mode(request, monkeypatch):
    """Runs a test eagerly, and again with each of our functions in a graph; see graph_modes.py."""
    if (mode := getattr(request, "param", "eager")) == "eager":
        return
    from graph_modes import in_session

    for module in (ctc, ctc.compat.v1):
        for name in module.__all__:
            if name.startswith("ctc_") and name != "ctc_unique_labels":
                monkeypatch.setattr(module, name, in_session(getattr(module, name), mode))


@pytest.fixture
def simd_target(request):
    """Runs a test on the CPU, once on each instruction set."""
    supported = native.simd_targets()
    target = getattr(request, "param", supported[0])
    if target not in supported:
        pytest.skip(f"this CPU has no {target}")
    native.use_simd_target(target)
    tf = sys.modules.get("tensorflow")
    with tf.device("CPU:0") if tf else contextlib.nullcontext():
        yield target
    native.use_simd_target(supported[0])


@pytest.fixture
def cpu_kernels_only(request):
    if request.config.getoption("--emulate-cuda"):
        pytest.skip("a new process would use the CPU's kernels")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch_seed():
    import torch

    torch.manual_seed(0)
