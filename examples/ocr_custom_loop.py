"""Trains a text-line recogniser with ctc_loss in a plain loop, and reads unseen lines with it."""

import argparse
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import recogniser
import tensorflow as tf
import text_lines
from recogniser import VOCABULARY
from tqdm import trange

import tf_ctc_ops as ctc

BATCH_SIZE = 32


def train(model: keras.Model, steps: int) -> None:
    optimizer = recogniser.make_optimizer(steps)

    @tf.function(reduce_retracing=True)
    def step(images: tf.Tensor, frames: tf.Tensor, labels: tf.RaggedTensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = model(images, training=True)
            losses = ctc.ctc_loss(labels, logits, logit_length=frames, logits_time_major=False)
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    print("Rendering training lines")
    batches = [
        (lines.images, lines.widths // recogniser.COLUMNS_PER_FRAME, VOCABULARY.encode(lines.texts))
        for lines in text_lines.make_batches(min(steps, 300), BATCH_SIZE, seed=0)
    ]
    progress = trange(steps, desc="Training", unit="step")
    for index in progress:
        loss = step(*batches[index % len(batches)])
        progress.set_postfix(loss=f"{loss:.3f}", refresh=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1200)
    keras.utils.set_random_seed(0)
    images = keras.Input((text_lines.HEIGHT, None, 1))
    model = keras.Model(images, recogniser.logits_of(images))
    train(model, parser.parse_args().steps)

    (lines,) = text_lines.make_batches(1, 200, seed=1)
    logits = tf.transpose(model(lines.images), [1, 0, 2])
    frames = lines.widths // recogniser.COLUMNS_PER_FRAME
    (best_path,), _ = ctc.ctc_greedy_decoder(logits, frames, blank_index=0)
    (best_beam,), _ = ctc.ctc_beam_search_decoder(logits, frames, 16, blank_index=0)
    greedy, beam = (
        [text.decode() for text in VOCABULARY.decode(x).numpy()] for x in (best_path, best_beam)
    )
    rows = [("truth", "greedy", "beam"), *zip(lines.texts, greedy, beam, strict=True)]
    for row in rows[::20]:
        print("".join(f"{text:28}" for text in row).rstrip())
    for name, texts in (("greedy", greedy), ("beam", beam)):
        right = sum(a == b for a, b in zip(texts, lines.texts, strict=True))
        print(f"{name}: {right} of {len(texts)} unseen lines exactly right")


if __name__ == "__main__":
    main()
