"""Times what the two error-rate metrics add to tracing, compiling and running a small model."""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import harness
import keras
import numpy as np

import tf_ctc_ops as ctc

VOCABULARY = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz'", add_blank=True)
ROWS, FRAMES, FEATURES, LABELS = 32, 100, 40, 30
ROUNDS, NEW_SHAPES, STEPS = 5, 3, 30


def make_model(with_metrics: bool, jit: bool) -> keras.Model:
    inputs = keras.Input((None, FEATURES))
    hidden = keras.layers.Conv1D(64, 3, padding="same", activation="relu")(inputs)
    model = keras.Model(inputs, keras.layers.Dense(len(VOCABULARY))(hidden))
    classes = (ctc.keras.CharacterErrorRate, ctc.keras.WordErrorRate) if with_metrics else ()
    metrics = [metric(VOCABULARY) for metric in classes]
    model.compile(
        "adam", ctc.keras.CTCLoss(vocabulary=VOCABULARY), metrics=metrics, jit_compile=jit
    )
    return model


def make_batch(frames: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    classes = np.delete(np.arange(len(VOCABULARY)), VOCABULARY.blank_index)
    features = rng.standard_normal((ROWS, frames, FEATURES), np.float32)
    return features, rng.choice(classes, (ROWS, LABELS))


def milliseconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    begin = time.perf_counter()
    call(*arguments, **options)
    return 1e3 * (time.perf_counter() - begin)


def measure(with_metrics: bool) -> Iterator[tuple[str, float]]:
    batch = make_batch(FRAMES)
    plain, compiled = make_model(with_metrics, False), make_model(with_metrics, True)
    yield "the first `fit`", milliseconds(plain.fit, *batch, verbose=0)
    # TensorFlow traces the first two shapes, and after that XLA only compiles.
    for number in range(2 + NEW_SHAPES):
        spent = milliseconds(compiled.train_on_batch, *make_batch(FRAMES + number))
        if number >= 2:
            yield "a new batch shape under XLA", spent
    for name, model in (("a step", plain), ("a step under XLA", compiled)):
        for _ in range(STEPS):
            yield name, milliseconds(model.train_on_batch, *batch)


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, harness.all_cores(), ["keras"])
    times: dict[str, dict[bool, list[float]]] = {}
    for _ in range(ROUNDS):
        for with_metrics in (False, True):
            for name, spent in measure(with_metrics):
                times.setdefault(name, {}).setdefault(with_metrics, []).append(spent)
    harness.print_header("ms", "no metrics", "both metrics", "ratio")
    for name, values in times.items():
        without, both = map(statistics.median, values.values())
        harness.print_row(name, without, both, both / without)


if __name__ == "__main__":
    main()
