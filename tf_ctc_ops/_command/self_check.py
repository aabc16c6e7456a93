"""Prints the build, and compares what it computes with known answers."""

import importlib.util
import itertools
from collections.abc import Iterable

import numpy as np

import tf_ctc_ops as ctc

# This is from a float64 prefix beam search of three frames whose logits are 0 to 4.
BEST_SCORE = -1.318796534


def _problem_in_numpy() -> str | None:
    vocabulary = ctc.numpy.Vocabulary("abcd", add_blank=True)
    out = ctc.numpy.Decoder(vocabulary, beam_width=100)(np.arange(15.0).reshape(3, 5))
    return None if abs(out.score - BEST_SCORE) < 1e-5 else f"got {out.score}, expected {BEST_SCORE}"


def run() -> bool:
    """Returns whether all results are right."""
    print(f"tf_ctc_ops {ctc.__version__}")
    info = ctc.sysconfig.get_build_info()
    for key, value in info.items():
        print(f"  {key}: {value}")
    outcomes: Iterable[tuple[str, str, str | None]] = [("NumPy", "text", _problem_in_numpy())]
    if info["tensorflow_version"] and importlib.util.find_spec("tensorflow"):
        from tf_ctc_ops._command import check_tensorflow

        outcomes = itertools.chain(outcomes, check_tensorflow.outcomes())
    passed = True
    for device, name, problem in outcomes:
        print(f"{device:16}{name:14}{'ok' if problem is None else 'FAILED: ' + problem}")
        passed &= problem is None
    return passed
