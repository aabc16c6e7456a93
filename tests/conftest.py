import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import platform

import numpy as np
import pytest

from tf_ctc_ops import _library

TARGETS = ["neon"] if platform.machine() == "aarch64" else ["avx512", "avx2", "baseline"]


@pytest.fixture(params=TARGETS)
def simd_target(request):
    """Runs a test once on each instruction set."""
    supported = _library.simd_targets()
    if request.param not in supported:
        pytest.skip(f"this CPU has no {request.param}")
    _library.use_simd_target(request.param)
    yield request.param
    _library.use_simd_target(supported[0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)
