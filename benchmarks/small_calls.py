"""Times eager calls on one short row, where Python's overhead decides."""

import functools
from typing import Any

import harness
import tensorflow as tf
from shapes import Shape

import tf_ctc_ops as ctc


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores())
    dense, logits = map(tf.constant, Shape("", 1, 50, 10, 29).make_inputs())
    # This is tf.nn's fastest form.
    labels, length = tf.sparse.from_dense(dense).with_values(dense[0] - 1), tf.constant([50])

    def loss(module: Any) -> tf.Tensor:
        return module.ctc_loss(labels, logits, None, length, blank_index=28)

    def gradient(module: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = loss(module)
        return tape.gradient(losses, logits)

    tasks = {
        "loss": loss,
        "loss and gradient": gradient,
        "greedy": lambda module: module.ctc_greedy_decoder(logits, length),
        "beam, width 16": lambda module: module.ctc_beam_search_decoder(logits, length, 16),
    }
    harness.print_header("B=1, T=50, L=10, C=29", "ours (µs)", "`tf.nn` (µs)", "speed-up")
    for name, task in tasks.items():
        contenders = {module.__name__: functools.partial(task, module) for module in (ctc, tf.nn)}
        ours, theirs = (1e3 * x for x in harness.milliseconds(contenders).values())
        harness.print_row(name, ours, theirs, f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
