"""Trains a text-line recogniser with Keras, exports it, and reads with it in a new process.

KERAS_BACKEND may be tensorflow, jax or torch.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import recogniser
import tensorflow as tf
import text_lines
from recogniser import VOCABULARY

import tf_ctc_ops as ctc

BATCH_SIZE = 32
STEPS_PER_EPOCH = 300


def make_dataset(batches: int, seed: int) -> tf.data.Dataset:
    examples = [
        recogniser.as_example(x) for x in text_lines.make_batches(batches, BATCH_SIZE, seed)
    ]
    inputs = {
        "images": tf.TensorSpec([None, text_lines.HEIGHT, None, 1]),
        "widths": tf.TensorSpec([None], tf.int32),
    }
    signature = inputs, tf.TensorSpec([None, None], tf.int32)
    dataset = tf.data.Dataset.from_generator(lambda: iter(examples), output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(batches)).prefetch(2)


def run_script(name: str, *arguments: Path) -> None:
    subprocess.run([sys.executable, Path(__file__).with_name(name), *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("out"))
    options = parser.parse_args()
    keras.utils.set_random_seed(0)
    print("Rendering training lines")
    training, validation = make_dataset(STEPS_PER_EPOCH, seed=0), make_dataset(10, seed=1)

    model = recogniser.make_model()
    model.compile(
        optimizer=recogniser.make_optimizer(options.epochs * STEPS_PER_EPOCH),
        loss=ctc.keras.CTCLoss(vocabulary=VOCABULARY),
        metrics=[ctc.keras.CharacterErrorRate(VOCABULARY)],
    )
    model.fit(training, validation_data=validation, epochs=options.epochs, shuffle=False)

    saved, reader = options.output / "recogniser.keras", options.output / "reader"
    options.output.mkdir(parents=True, exist_ok=True)
    model.save(saved)
    run_script("export_reader.py", saved, reader)
    run_script("read_lines.py", reader, options.output / "samples.png")


if __name__ == "__main__":
    main()
