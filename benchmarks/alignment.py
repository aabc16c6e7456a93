"""Times forced alignment and a Hessian-vector product beside the loss plus its gradient."""

import functools
from typing import Any

import harness
import tensorflow as tf
from shapes import SHAPES

import tf_ctc_ops as ctc


def gradient(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(logits)
        losses = ctc.ctc_loss(labels, logits)
    return tape.gradient(losses, logits)


def hessian_product(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(logits)
        first = gradient(labels, logits)
    return tape.gradient(first, logits, logits)


TASKS: dict[str, Any] = {
    "alignment": ctc.ctc_forced_align,
    "loss and gradient": gradient,
    "those and a Hessian-vector product": hessian_product,
}


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores())
    harness.print_header("over the loss and gradient", "alignment", "Hessian-vector product")
    for shape in SHAPES:
        inputs = [tf.constant(x) for x in shape.make_inputs()]
        contenders = {name: functools.partial(tf.function(f), *inputs) for name, f in TASKS.items()}
        alignment, loss, product = harness.milliseconds(contenders, 3).values()
        harness.print_row(shape.name, f"{alignment / loss:.2f}", f"{product / loss:.1f}")


if __name__ == "__main__":
    main()
