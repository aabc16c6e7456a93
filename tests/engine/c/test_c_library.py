"""ctc.h and libwarpctc.so, as the package ships them."""

import ctypes
import os
import subprocess

import numpy as np
import pytest
from helpers import ROOT, random_batch
from numpy.testing import assert_allclose, assert_array_equal
from warpctc import FOLDER, INVALID_VALUE, LIBRARY, SUCCESS, Options, compute

from tf_ctc_ops import sysconfig
from tf_ctc_ops._base import native


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("frames", "width"), [(40, 9), (1000, 700)])
def test_against_float64(rng, dtype, frames, width):
    batch = random_batch(rng, 3, frames, width, blank=3, dtype=dtype)
    batch.logit_length[1], batch.label_length[1] = 2, 5
    losses, expected_gradient = batch.expected()
    status, costs, gradient = compute(batch)
    assert status == SUCCESS
    assert_allclose(costs, np.where(np.isinf(losses), 0, losses), rtol=1e-6)
    assert_allclose(gradient, expected_gradient, atol=5e-6 if dtype == np.float32 else 1e-9)
    assert_array_equal(compute(batch, threads=1, with_gradient=False)[1], costs)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_too_few_frames_cost_nothing(rng, dtype):
    batch = random_batch(rng, dtype=dtype)
    batch.logits[:, 0, batch.labels[0, 0]] = -1e30
    batch.labels[1, :2], batch.label_length[1], batch.logit_length[1] = 3, 2, 2
    status, costs, gradient = compute(batch)
    assert (status, costs[0], costs[1]) == (SUCCESS, np.inf, 0)
    assert_allclose(costs[2:], batch.expected()[0][2:], rtol=1e-6)
    assert not gradient[:, :2].any()


@pytest.mark.parametrize(
    ("array", "value"),
    [("labels", 0), ("labels", 7), ("labels", -1), ("label_length", -1), ("logit_length", -1)],
)
def test_bad_values(rng, array, value):
    batch = random_batch(rng)
    getattr(batch, array).flat[0] = value
    assert compute(batch)[0] == INVALID_VALUE


def test_bad_options_and_pointers(rng):
    assert compute(random_batch(rng, blank=-1))[0] == INVALID_VALUE
    assert compute(random_batch(rng), loc=2)[0] == INVALID_VALUE
    assert LIBRARY.get_workspace_size(None, None, 5, 1, Options(), None) == INVALID_VALUE
    assert LIBRARY.get_warpctc_version() == 2


@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-x", "c++", "-std=c++11"]])
def test_example_from_c_and_cpp(compiler, tmp_path):
    layout = tmp_path / "layout.h"
    layout.write_text("""#include <assert.h>
#include <ctc.h>
typedef struct ctcOptions ctcOptions;
static_assert(sizeof(ctcOptions) == 24 && offsetof(ctcOptions, stream) == 8, "");
static_assert(offsetof(ctcOptions, num_threads) == 8, "");
static_assert(offsetof(ctcOptions, blank_label) == 16, "");
""")
    flags = [
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        f"-I{sysconfig.get_include()}",
        "-include",
        layout,
    ]
    link = [f"-L{FOLDER}", f"-Wl,-rpath,{FOLDER}", "-lwarpctc", "-o", tmp_path / "example"]
    subprocess.run([*compiler, *flags, ROOT / "examples" / "warpctc.c", *link], check=True)
    output = subprocess.check_output([tmp_path / "example"], text=True, env={})
    assert output == "costs 1.6094 7.3557, first label's gradient -0.8000\n"


def test_needs_neither_tensorflow_nor_a_driver():
    needs = subprocess.check_output(["ldd", os.path.join(FOLDER, "libwarpctc.so")], text=True)
    assert "libstdc++" in needs
    assert "tensorflow" not in needs
    assert "cuda" not in needs


@pytest.mark.skipif(not sysconfig.get_build_info()["is_cuda_build"], reason="built without nvcc")
@pytest.mark.parametrize(
    "sizes", [(256, 1500, 1024, 300), (48, 4000, 32, 800), (96, 3000, 32, 500)]
)
@pytest.mark.parametrize("with_gradient", [False, True])
def test_a_gpu_workspace_serves_calls_with_and_without_gradients(sizes, with_gradient):
    """Measuring needs no GPU. Without gradients, more rows are solved at once."""
    rows, frames, classes, labels = sizes
    lengths, size = (
        [(ctypes.c_int * rows)(*[n] * rows) for n in (labels, frames)],
        ctypes.c_size_t(),
    )
    status = LIBRARY.get_workspace_size(*lengths, classes, rows, Options(1), ctypes.byref(size))
    saved = 4 * rows * frames * (min(classes, labels + 1) + 2)
    lattice = native.library().TfCtcPrivateWorkspaceBytes(True, False, *sizes, with_gradient)
    assert status == SUCCESS
    assert size.value >= saved + lattice
