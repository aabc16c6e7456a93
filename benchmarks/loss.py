"""Times the loss plus its gradient, from float32 logits, beside its peers on all cores."""

import statistics
from collections.abc import Callable
from typing import Any

import harness
import jax
import numpy as np
import optax
import tensorflow as tf
import torch
from shapes import SHAPES, Shape

import tf_ctc_ops as ctc

PEERS = ("tf.nn", "PyTorch", "optax")
Contender = Callable[[], tuple[Any, Any]]


def tensorflow_step(loss: Any, labels: Any, logits: Any, shape: Shape) -> Contender:
    label_length = tf.fill([shape.batch], shape.labels)
    logit_length = tf.fill([shape.batch], shape.frames)

    @tf.function
    def step(logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = loss(labels, logits, label_length, logit_length, blank_index=blank)
        return losses, tape.gradient(losses, logits)

    blank = 0
    if isinstance(labels, tf.SparseTensor):
        # tf.nn copies the logits unless the blank is the last class.
        blank, labels, logits = (
            shape.classes - 1,
            labels.with_values(labels.values - 1),
            np.roll(logits, -1, -1),
        )
    tensor = tf.constant(logits)
    return lambda: step(tensor)


def torch_step(labels: Any, logits: Any, shape: Shape) -> Contender:
    tensor = torch.tensor(logits, requires_grad=True)
    targets = torch.tensor(labels, dtype=torch.long)
    lengths = [shape.frames] * shape.batch, [shape.labels] * shape.batch

    def step() -> tuple[Any, Any]:
        log_probs = tensor.log_softmax(-1)
        losses = torch.nn.functional.ctc_loss(log_probs, targets, *lengths, reduction="none")
        return losses.detach(), torch.autograd.grad(losses.sum(), tensor)

    return step


def optax_step(labels: Any, logits: Any, shape: Shape) -> Contender:
    def total(logits: Any, labels: Any) -> tuple[Any, Any]:
        losses = optax.ctc_loss(logits, np.zeros(logits.shape[:2]), labels, np.zeros(labels.shape))
        return losses.sum(), losses

    step = jax.jit(jax.grad(total, has_aux=True))
    arguments = jax.device_put((logits.transpose(1, 0, 2), labels))
    return lambda: jax.block_until_ready(step(*arguments))[::-1]


def measure(shape: Shape) -> dict[str, float]:
    labels, logits = shape.make_inputs()
    sparse = tf.sparse.from_dense(labels)
    contenders = {
        "ours": tensorflow_step(ctc.ctc_loss, tf.constant(labels), logits, shape),
        "tf.nn": tensorflow_step(tf.nn.ctc_loss, sparse, logits, shape),
        "PyTorch": torch_step(labels, logits, shape),
        "optax": optax_step(labels, logits, shape),
    }
    for name in PEERS:
        np.testing.assert_allclose(contenders[name]()[0], contenders["ours"]()[0], rtol=1e-3)
    negate, tensor = tf.function(tf.negative), tf.constant(logits)
    return harness.milliseconds({**contenders, "floor": lambda: negate(tensor)})


def main() -> None:
    options = harness.make_parser(__doc__).parse_args()
    torch.set_num_threads(harness.all_cores())
    harness.start(options.simd, harness.all_cores(), ["torch", "jax", "optax"])
    harness.print_header("shape (ms)", "B, T, L, C", "ours", *PEERS, "`tf.negative`", "speed-up")
    ratios = []
    for shape in SHAPES:
        times = measure(shape)
        ratios.append(min(times[name] for name in PEERS) / times["ours"])
        sizes = ", ".join(map(str, shape[1:]))
        harness.print_row(shape.name, sizes, *times.values(), f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean over the fastest peer: {statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
