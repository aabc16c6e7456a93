"""Memory bounds, each in a process of its own."""

import pytest
from fork_server import run_after_tensorflow

MEASURE = """
import re, sys, numpy as np, tensorflow as tf, tf_ctc_ops as ctc
tf.config.set_visible_devices([], "GPU")
tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[3]))
frames, count = map(int, sys.argv[1:3])
rng = np.random.default_rng(0)
labels = tf.constant(rng.integers(1, 32, (1, count)))
logits = tf.constant(rng.standard_normal((frames, 1, 32), np.float32))

def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3

def gradient(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = ctc.ctc_loss(labels, x)
    return tape.gradient(loss, x).numpy()

gradient(logits[:2])
before = megabytes("VmRSS")
"""


@pytest.mark.parametrize("threads", [1, 64])
def test_loss_and_gradient(threads):
    code = """
found = gradient(logits)
print(megabytes("VmHWM") - before, np.abs(found - gradient(tf.cast(logits, tf.float64))).max())
"""
    extra, error = map(float, run_after_tensorflow(MEASURE + code, 20_000, 4_000, threads).split())
    assert extra < 200
    assert error < 1e-4


def test_aligning_an_hour():
    code = """
start = np.sort(rng.choice(frames // 2, count, replace=False)) * 2
planted = np.zeros(frames, np.int64)
planted[start] = labels[0]
logits += 20 * tf.one_hot(planted[:, None], 32)
found = ctc.ctc_forced_align(labels, logits)
print(megabytes("VmHWM") - before)
print(np.sum(found.path[0] != planted), np.sum(found.start[0] != start))
"""
    extra, *wrong = map(float, run_after_tensorflow(MEASURE + code, 180_000, 50_000, 2).split())
    assert extra < 512
    assert wrong == [0, 0]
