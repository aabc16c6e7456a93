"""A GPU that the build cannot use gives one warning, and results from a path that works."""

import warnings

import pytest
import tensorflow as tf
from helpers import random_batch
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc
from tf_ctc_ops._base import gpu_support
from tf_ctc_ops._base.gpu_support import CudaBuild, find_obstacle
from tf_ctc_ops._tensorflow import backends

CUDA_12 = CudaBuild((12, 9), [(6, 0), (7, 0), (8, 0), (9, 0)])
CUDA_13 = CudaBuild((13, 0), [(7, 5), (8, 0), (9, 0)])
WITH_BLACKWELL = CudaBuild((12, 9), [(8, 0), (9, 0), (10, 0), (12, 0)])


@pytest.mark.parametrize(
    ("build", "driver", "card", "expected"),
    [
        (None, (13, 0), (9, 0), "TF_CTC_OPS_CUDA=1 pip install"),
        (CUDA_13, (13, 0), (7, 0), "capability 7.0, and its kernels start at 7.5"),
        (CUDA_13, (12, 4), (7, 0), "nvcc 12"),
        (CUDA_13, (12, 4), (8, 9), "driver for CUDA 13.0, and this one supports only 12.4"),
        (CUDA_12, (12, 8), (12, 0), "driver for CUDA 12.9"),
        (WITH_BLACKWELL, (12, 8), (12, 1), None),
        (WITH_BLACKWELL, (13, 0), (11, 0), None),
        (WITH_BLACKWELL, (12, 8), (11, 0), "driver for CUDA 12.9"),
        (CUDA_12, (12, 2), (7, 5), None),
        (CUDA_12, (13, 0), (12, 0), None),
        (CUDA_13, (13, 1), (8, 6), None),
        (CUDA_13, (13, 0), None, None),
    ],
)
def test_obstacles(build, driver, card, expected):
    obstacle = find_obstacle(build, driver, card)
    assert obstacle is None if expected is None else expected in obstacle


@pytest.fixture
def v100(monkeypatch):
    device = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [device])
    details = {"compute_capability": (7, 0)}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda device: details)
    monkeypatch.setattr(gpu_support, "cuda_build", lambda library: CUDA_13)
    monkeypatch.setattr(gpu_support, "driver_version", lambda library: (13, 0))
    backends.has_unusable_gpu.cache_clear()
    yield
    backends.has_unusable_gpu.cache_clear()


@pytest.mark.usefixtures("v100")
def test_every_kernel_moves_to_the_cpu_with_one_warning(rng):
    batch = random_batch(rng)

    @tf.function
    def everything(logits):
        with tf.device("GPU:0"):
            arguments = batch.arguments(logits=logits)
            return [
                tf.gradients(ctc.ctc_loss(**arguments), logits),
                ctc.ctc_posteriors(**arguments),
                ctc.ctc_forced_align(**arguments),
                ctc.ctc_greedy_decoder(logits, batch.logit_length),
                ctc.ctc_beam_search_decoder(logits, batch.logit_length),
                ctc.keras.CTCDecoder()(logits),
            ]

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        graph = everything.get_concrete_function(tf.constant(batch.logits)).graph
    assert sum("compute capability 7.0" in str(x.message) for x in caught) == 1
    ours = [op for op in graph.get_operations() if op.type.startswith("TfCtc")]
    assert [op.device for op in ours] == ["/device:CPU:0"] * 7


@pytest.mark.usefixtures("v100")
def test_xla_takes_stock_ops(rng):
    batch = random_batch(rng)
    loss = tf.function(lambda x: ctc.ctc_loss(**batch.arguments(logits=x)), jit_compile=True)
    with pytest.warns(RuntimeWarning, match="cannot use /physical_device:GPU:0"):
        graph = loss.get_concrete_function(batch.logits).graph
    assert not any(op.type.startswith("TfCtc") for op in graph.get_operations())
    assert_allclose(loss(batch.logits), batch.expected()[0], rtol=1e-5)
