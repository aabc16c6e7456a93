"""Trains the example recogniser on labels with wrong words, with and without the docs' recipe."""

import itertools
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import harness
import keras
import numpy as np
import tensorflow as tf

import tf_ctc_ops as ctc

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

import recogniser
import text_lines
from recogniser import VOCABULARY

SEEDS, ROWS = (0, 1), 32
FIRST_STEPS, STEPS, TEST_BATCHES = 400, 200, 30
WRONG_SHARE = 0.25


def recipe() -> Any:
    """The loss exactly as the docs show it."""
    page = (
        (Path(__file__).parents[1] / "docs" / "keras.md")
        .read_text()
        .partition("## Wrong labels")[2]
    )
    names = {"ctc": ctc, "keras": keras, "vocabulary": VOCABULARY}
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], names)
    return names["tolerant_loss"]


def spoiled(text: str, rng: np.random.Generator) -> str:
    """A word is as likely to be replaced as to be dropped, or to get another one before it."""
    words = []
    for word in text.split():
        other = text_lines.random_text(rng).split()[0]
        faults = [[other], [], [other, word]]
        words += faults[rng.integers(3)] if rng.random() < WRONG_SHARE else [word]
    return " ".join(words)


def train(model: keras.Model, loss: Any, batches: list[text_lines.Lines]) -> keras.Model:
    examples = list(map(recogniser.as_example, batches))
    inputs = {
        "images": tf.TensorSpec([None, text_lines.HEIGHT, None, 1]),
        "widths": tf.TensorSpec([None], tf.int32),
    }
    signature = inputs, tf.TensorSpec([None, None], tf.int32)
    dataset = tf.data.Dataset.from_generator(lambda: iter(examples), output_signature=signature)
    model.compile(recogniser.make_optimizer(len(batches)), loss)
    model.fit(dataset, steps_per_epoch=len(batches), shuffle=False, verbose=0)
    return model


def error_rate(model: keras.Model, batches: list[text_lines.Lines]) -> float:
    metric = ctc.keras.CharacterErrorRate(VOCABULARY)
    for inputs, labels in map(recogniser.as_example, batches):
        metric.update_state(labels, model(inputs))
    return 100 * float(metric.result())


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores(), ["keras"])
    test = text_lines.make_batches(TEST_BATCHES, ROWS, 99)
    losses = {"`CTCLoss`": ctc.keras.CTCLoss(vocabulary=VOCABULARY), "the recipe": recipe()}
    rates: dict[str, dict[str, list[float]]] = {}
    before = []
    for seed in SEEDS:
        keras.utils.set_random_seed(seed)
        rng, right = np.random.default_rng(seed), text_lines.make_batches(STEPS, ROWS, seed)
        wrong = [x._replace(texts=[spoiled(text, rng) for text in x.texts]) for x in right]
        model = recogniser.make_model()
        untrained = model.get_weights()
        first = text_lines.make_batches(FIRST_STEPS, ROWS, 50 + seed)
        trained = train(model, losses["`CTCLoss`"], first).get_weights()
        before.append(error_rate(model, test))
        runs = {
            "wrong labels": (trained, wrong),
            "right labels": (trained, right),
            "right labels, from random weights": (untrained, first),
        }
        for (run, (weights, batches)), (name, loss) in itertools.product(
            runs.items(), losses.items()
        ):
            model.set_weights(weights)
            found = error_rate(train(model, loss, batches), test)
            rates.setdefault(run, {}).setdefault(name, []).append(found)
    print(f"\nAfter the first {FIRST_STEPS} steps, the CER is {statistics.mean(before):.1f}%.")
    harness.print_header("CER (%), for each seed", *losses)
    for run, by_loss in rates.items():
        harness.print_row(run, *(", ".join(f"{x:.1f}" for x in each) for each in by_loss.values()))


if __name__ == "__main__":
    main()
