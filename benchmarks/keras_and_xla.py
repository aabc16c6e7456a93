"""Times a training step of the example recogniser, and the loss with and without XLA."""

import functools
import sys
from pathlib import Path
from typing import Any

import harness
import keras
import tensorflow as tf
from shapes import SHAPES

import tf_ctc_ops as ctc

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

import recogniser
import text_lines


def train_step(ours: bool, jit: bool) -> Any:
    (lines,) = text_lines.make_batches(1, 32, seed=0)
    inputs, labels = tf.nest.map_structure(tf.constant, recogniser.as_example(lines))
    if ours:
        model = recogniser.make_model()
    else:  # Keras's loss is not safe with MaskFrames' -inf, so it trains on the padding.
        images, inputs = keras.Input((text_lines.HEIGHT, None, 1)), inputs["images"]
        model = keras.Model(images, recogniser.logits_of(images))
    model.compile("adam", ctc.keras.CTCLoss() if ours else keras.losses.CTC(), jit_compile=jit)
    return functools.partial(model.train_on_batch, inputs, labels)


def loss_step(labels: tf.Tensor, logits: tf.Tensor, backend: str, jit: bool) -> Any:
    @tf.function(jit_compile=jit)
    def step(labels: tf.Tensor, logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = ctc.ctc_loss(labels, logits, backend=backend)
        return losses, tape.gradient(losses, logits)

    return functools.partial(step, labels, logits)


def keras_step(name: str, input_kind: str, labels: tf.Tensor, logits: tf.Tensor) -> Any:
    """The decoder is greedy. The other two take the loss and its gradient."""
    part = getattr(ctc.keras, name)(input_kind=input_kind)
    loss = part if name == "CTCLoss" else ctc.keras.CTCLoss()

    @tf.function
    def step(logits: tf.Tensor, lengths: tf.Tensor) -> Any:
        if name == "CTCDecoder":
            return part(logits, lengths)
        with tf.GradientTape() as tape:
            tape.watch(logits)
            value = loss(labels, logits if part is loss else part(logits, lengths))
        return tape.gradient(value, logits)

    return functools.partial(step, logits, tf.fill(logits.shape[:1], logits.shape[1]))


def print_cost_of_auto() -> None:
    names = "CTCLoss", "MaskFrames", "CTCDecoder"
    harness.print_header('`"auto"` / `"logits"`', *(f"`{name}`" for name in names))
    for shape in SHAPES:
        labels, logits = shape.make_inputs()
        inputs = tf.constant(labels), tf.constant(logits.transpose(1, 0, 2))
        times = (
            harness.milliseconds({x: keras_step(name, x, *inputs) for x in ("auto", "logits")})
            for name in names
        )
        harness.print_row(shape.name, *(f"{x['auto'] / x['logits']:.2f}" for x in times))


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores(), ["keras"])
    harness.print_header("train step (ms)", "`CTCLoss`", "`keras.losses.CTC`", "speed-up")
    for jit in (False, True):
        times = harness.milliseconds(
            {"ours": train_step(True, jit), "keras": train_step(False, jit)}
        )
        ratio = f"{times['keras'] / times['ours']:.1f}x"
        harness.print_row("with XLA" if jit else "without XLA", *times.values(), ratio)

    harness.print_header("over the time without XLA", "with XLA", "portable, with XLA")
    for shape in SHAPES:
        labels, logits = map(tf.constant, shape.make_inputs())
        forms = {
            "plain": ("native", False),
            "xla": ("native", True),
            "portable": ("portable", True),
        }
        times = harness.milliseconds({k: loss_step(labels, logits, *v) for k, v in forms.items()})
        harness.print_row(shape.name, *(times[x] / times["plain"] for x in ("xla", "portable")))
    print_cost_of_auto()


if __name__ == "__main__":
    main()
