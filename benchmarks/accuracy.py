"""Prints the largest error of float32 gradients, against PyTorch in float64."""

from typing import Any

import harness
import numpy as np
import tensorflow as tf
from loss import Batch, tensorflow_step, torch_step
from shapes import Shape

import tf_ctc_ops as ctc

CLASSES, HARD_ROWS = 32, 16


def random_row(frames: int, scale: float) -> Batch:
    batch = Batch.of(Shape("", 1, frames, frames // 5, CLASSES))
    return batch._replace(name=f"random, logit scale {scale}", logits=scale * batch.logits)


def distant_alignments(frames: int, is_steady: bool) -> Batch:
    """In each row, label 1 is as likely to give way to label 2 at the start as at the end.

    The two alignments share no state in between, so their rounding errors do not cancel. If the
    frames are steady, the same error is also made again and again.
    """
    batch, rng = Batch.of(Shape("", HARD_ROWS, frames, 2, CLASSES)), np.random.default_rng(1)
    batch.labels[:] = 1, 2
    early = frames // 5
    leads = rng.uniform(1, 3, (1 if is_steady else frames, HARD_ROWS)) * np.ones((frames, 1))
    leads[early:] *= -leads[:early].sum(0) / leads[early:].sum(0)
    batch.logits[..., 1], batch.logits[..., 2] = 20 - leads, 20
    return batch._replace(name="two distant alignments" + ", steady frames" * is_steady)


def error(gradient: Any, exact: Any) -> str:
    return f"{np.abs(np.asarray(gradient) - np.asarray(exact)).max():.0e}"


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores(), ["torch"])
    harness.print_header("input", "T", "ours", "tf.nn", "PyTorch")
    for batch in (
        *(random_row(frames, scale) for frames, scale in ((500, 1), (5000, 1), (5000, 20))),
        *(distant_alignments(5000, is_steady) for is_steady in (False, True)),
    ):
        (exact,) = torch_step(False, batch._replace(logits=batch.logits.astype(np.float64)))()[1]
        ours = tensorflow_step(ctc.ctc_loss, batch)()[1]
        blank_last = tensorflow_step(tf.nn.ctc_loss, batch)()[1]
        gradients = ours, np.roll(blank_last, 1, -1), torch_step(False, batch)()[1][0]
        harness.print_row(batch.name, len(batch.logits), *(error(x, exact) for x in gradients))


if __name__ == "__main__":
    main()
