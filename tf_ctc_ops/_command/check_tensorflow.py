"""Compares each visible device, with and without XLA, against known answers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc
from tf_ctc_ops._command.self_check import BEST_SCORE

# These are from warp-ctc's tutorial.
LABELS = [[3, 3], [2, 3]]
LOSSES = [7.355743188, 4.938849867]
FIRST_FRAME_GRADIENT = [0.01165623096, 0.0316849208, 0.08612854444, -0.7658783427, 0.6364086466]
BEST_LABELS = [4, -1, -1]


def _loss(logits: tf.Tensor) -> list[tuple[tf.Tensor, Any]]:
    with tf.GradientTape() as tape:
        tape.watch(logits)
        losses = ctc.ctc_loss(LABELS, logits, logits_time_major=False)
    return [(losses, LOSSES), (tape.gradient(losses, logits)[0, 0], FIRST_FRAME_GRADIENT)]


def _greedy(logits: tf.Tensor) -> list[tuple[tf.Tensor, Any]]:
    return [(ctc.keras.CTCDecoder()(logits)["tokens"][0], [4, -1, -1])]


def _beam(logits: tf.Tensor) -> list[tuple[tf.Tensor, Any]]:
    result = ctc.keras.CTCDecoder(beam_width=100)(logits)
    return [(result["tokens"][0], BEST_LABELS), (result["score"][0], BEST_SCORE)]


def _alignment(logits: tf.Tensor) -> list[tuple[tf.Tensor, Any]]:
    path = ctc.ctc_forced_align(LABELS, logits, logits_time_major=False).path
    return [(path, [[3, 0, 3], [2, 3, 3]])]


def _text(logits: tf.Tensor) -> list[tuple[tf.Tensor, Any]]:
    out = ctc.Decoder(ctc.Vocabulary("abcd", add_blank=True), beam_width=100)(logits)
    return [(out.score[0], BEST_SCORE)]


def _problem(check: Callable[[tf.Tensor], Any], device: str, jit: bool) -> str | None:
    try:
        with tf.device(device):
            logits = tf.reshape(tf.range(30.0), [2, 3, 5])
            pairs = tf.function(check, jit_compile=jit, autograph=False)(logits)
            for actual, expected in pairs:
                if not np.allclose(actual, expected, rtol=0, atol=1e-5):
                    return f"got {np.array(actual)}, expected {np.array(expected)}"
    except tf.errors.OpError as error:
        return error.message
    return None


def outcomes() -> Iterator[tuple[str, str, str | None]]:
    """Gives each device and check, with what went wrong."""
    checks = [
        ("loss", _loss, False),
        ("loss, XLA", _loss, True),
        ("greedy", _greedy, False),
        ("greedy, XLA", _greedy, True),
        ("beam", _beam, False),
        ("alignment", _alignment, False),
        ("text", _text, False),
    ]
    for device in tf.config.list_logical_devices():
        for name, check, jit in checks:
            yield device.name, name, _problem(check, device.name, jit)
