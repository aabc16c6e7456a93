"""Sizes at and beyond the limits, and memory over time."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import ROOT
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc

PRELUDE = """
import re, resource, sys, numpy as np, tensorflow as tf, tf_ctc_ops as ctc
tf.config.set_visible_devices([], "GPU")

def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3

vocabulary = ctc.Vocabulary(" acehmnorst", add_blank=True)
model = ctc.LanguageModel.from_file(sys.argv[1])
decoder = ctc.Decoder(vocabulary, language_model=model)
logits = tf.random.stateless_normal([30, 2, 12], [0, 0])

def everything(logits, hotword):
    with tf.GradientTape() as outer:
        outer.watch(logits)
        with tf.GradientTape() as inner:
            inner.watch(logits)
            loss = ctc.ctc_loss([[1, 2], [3, 3]], logits)
        penalty = inner.gradient(loss, logits) ** 2
    return (
        outer.gradient(penalty, logits),
        ctc.aligned_words(ctc.ctc_forced_align([[1, 2], [3, 3]], logits), vocabulary),
        ctc.ctc_greedy_decoder(logits, [30, 9]),
        ctc.ctc_beam_search_decoder(logits, [30, 9], 4),
        decoder(logits[:2], hotwords=hotword[None]).text,
    )
"""


def run(code):
    return run_after_tensorflow(PRELUDE + code, ROOT / "tests" / "support" / "tiny.arpa").split()


def test_under_a_memory_cap():
    code = """
hotword = tf.constant("cat")
everything(logits, hotword)
many_rows, long_row = tf.zeros([0, 10**7, 3]), tf.zeros([3 * 10**6, 1, 2])
no_frames, long_labels = tf.zeros([10**7], tf.int32), tf.ones([1, 10**6], tf.int32)
cap = int(1e6 * (megabytes("VmSize") + 600))
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in (
    lambda: ctc.ctc_beam_search_decoder(logits, [30, 9], 10**9),
    lambda: ctc.Decoder(vocabulary, beam_width=65536, top_paths=4097),
    lambda: decoder(tf.zeros([2**31, 0, 12])),
    lambda: ctc.ctc_beam_search_decoder(many_rows, no_frames, 4096, 4096),
    lambda: ctc.Decoder(vocabulary, beam_width=4096, top_paths=4096)(tf.zeros([10**4, 0, 12])),
    lambda: decoder(tf.zeros([10**9, 0, 12])),
    lambda: ctc.ctc_loss(long_labels, long_row),
):
    try:
        call()
    except tf.errors.OpError as error:
        print(type(error).__name__)
print(ctc.Decoder(vocabulary, beam_width=65536, top_paths=4096)(logits[:1]).text.shape[1])
"""
    assert run(code) == ["InvalidArgumentError"] * 3 + ["ResourceExhaustedError"] * 4 + ["4096"]


def test_memory_stays_flat():
    code = """
step, hotwords = tf.function(everything), [tf.constant("cat"), tf.constant("the rat")]
for calls in (1000, 10_000):
    for i in range(calls):
        step(logits, hotwords[i % 2])
    print(megabytes("VmRSS"))
"""
    before, after = map(float, run(code))
    assert after - before < 2


def test_more_than_2_to_the_31_elements():
    available = int(re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[1])
    if available < 12e6:
        pytest.skip("this needs 12 GB of memory")
    batch, frames, classes = 1100, 30, 65536
    small = tf.random.stateless_normal([1, frames, classes], [0, 0], stddev=3, dtype=tf.float16)
    large = tf.pad(tf.reshape(small, [1, -1]), [[batch - 1, 0], [0, 0]])
    large = tf.reshape(large, [batch, frames, classes])
    assert large.shape.num_elements() > 2**31
    vocabulary = ctc.Vocabulary([f"<{c}>" for c in range(classes)])

    def last_row(logits):
        lengths = [0] * (len(logits) - 1) + [frames]
        labels = np.tile([7, classes - 1], (len(logits), 1))
        with tf.GradientTape() as tape:
            tape.watch(logits)
            loss = ctc.ctc_loss(labels, logits, None, lengths, logits_time_major=False)
        results = [
            loss,
            tape.gradient(loss, logits)[-1:, :, 7],
            ctc.ctc_forced_align(labels, logits, None, lengths, logits_time_major=False).log_prob,
            ctc.keras.CTCDecoder()(logits, lengths)["tokens"],
            ctc.Decoder(vocabulary)(logits, lengths).score,
        ]
        return [x[-1].numpy() for x in results]

    for found, expected in zip(last_row(large), last_row(small), strict=True):
        assert_allclose(found, expected, rtol=0, equal_nan=False)
