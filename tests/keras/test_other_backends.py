import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import needing, run_python


@pytest.mark.long
@pytest.mark.parametrize("backend", [needing("jax"), needing("torch")])
def test_the_shared_tests_pass(backend):
    """Keras fixes its back end when it is imported, so each needs a process of its own."""
    shared = Path(__file__).with_name("test_every_backend.py")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", shared],
        env=os.environ | {"KERAS_BACKEND": backend},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.needs("jax")  # Keras's NumPy back end imports it.
def test_a_back_end_without_kernels_is_named():
    code = """
import numpy as np, tf_ctc_ops as ctc
try:
    ctc.keras.CTCLoss()(np.ones((1, 1)), np.ones((1, 2, 3)))
except RuntimeError as error:
    print(error)
"""
    assert "cannot run on numpy" in run_python(code, env=os.environ | {"KERAS_BACKEND": "numpy"})
