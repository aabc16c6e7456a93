"""Prints how well confidences rank words and how well they are calibrated, on each test set.

Usage: python benchmarks/confidence.py DATA [--fit] [--diagram FILE.svg]
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import emission_sets
import harness
import numpy as np
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._decoder import calibration

BINS = 10


def auc(confidences: Any, is_right: Any) -> float:
    """The chance that a right word has a higher confidence than a wrong one."""
    wrong = np.sort(confidences[~is_right])
    below = sum(np.searchsorted(wrong, confidences[is_right], x) for x in ("left", "right"))
    return float(np.mean(below) / 2 / len(wrong))


def bins(confidences: Any, is_right: Any) -> Iterator[tuple[float, float, int]]:
    """The mean confidence, the share that is right and the size of each of the equal ranges."""
    numbers = np.minimum(confidences * BINS, BINS - 1).astype(int)
    for chosen in (numbers == number for number in np.unique(numbers)):
        yield confidences[chosen].mean(), is_right[chosen].mean(), chosen.sum()


def calibration_error(confidences: Any, is_right: Any) -> float:
    gaps = [abs(said - found) * size for said, found, size in bins(confidences, is_right)]
    return float(sum(gaps) / len(is_right))


def error_by_chance(confidences: Any) -> float:
    """The mean calibration error that perfect confidences would show on a set of this size."""
    draws = np.random.default_rng(0).random((200, len(confidences)))
    return float(np.mean([calibration_error(confidences, x < confidences) for x in draws]))


def mean_probability(word: ctc.Span, out: ctc.Transcript) -> Any:
    """The usual confidence of other decoders, which is the mean over a word's frames."""
    tokens = [x for x in out.tokens if word.start <= x.start < word.end]
    return np.average([x.confidence for x in tokens], weights=[x.end - x.start for x in tokens])


def judged_words(outs: Sequence[ctc.Transcript], truths: Sequence[str]) -> tuple[Any, Any]:
    labels = map(calibration.right_words, [x.text.split() for x in outs], map(str.split, truths))
    confidences = [word.confidence for out in outs for word in out.words]
    return np.array(confidences), np.array([x for row in labels for x in row])


def judged_texts(outs: Sequence[ctc.Transcript], truths: Sequence[str]) -> tuple[Any, Any]:
    return np.array([x.confidence for x in outs]), np.array([x.text for x in outs]) == truths


def decoder_for(folder: Path, data: EmissionSet, unit: str | None, **options: Any) -> ctc.Decoder:
    model = emission_sets.language_model(folder, data.name, unit) if unit else None
    return ctc.Decoder(data.vocabulary, language_model=model, **options)


def fit_defaults(folder: Path) -> list[float]:
    """Fits one calibration to all development sets, with each kind of model and with none."""
    features, texts, truths = [], [], []
    for name in emission_sets.NAMES:
        data = EmissionSet(folder / f"{name}_dev.npz")
        for unit in None, "word", "character":
            decoder = decoder_for(folder, data, unit)
            result = decoder._run(decoder._engine().for_rows(len(data.rows)), data.rows)
            defaults, found = calibration.features_of(result)
            features.append(found)
            texts += [x.text for x in decoder._read(result, len(data.rows))]
            truths += data.transcripts
    return calibration.fit(defaults, np.concatenate(features), texts, truths)


def draw(curves: dict[str, list[tuple[Any, Any]]], path: Path, item: str = "word") -> None:
    from matplotlib import pyplot, rcParams

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    figure, axes = pyplot.subplots(figsize=(4.4, 4), layout="constrained")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for label, sets in curves.items():
        said, found, _ = zip(*bins(*map(np.concatenate, zip(*sets, strict=True))), strict=True)
        axes.plot(said, found, "o-", label=label)
    axes.set(xlabel=f"A {item}'s confidence", ylabel=f"Share of such {item}s that are right")
    axes.legend()
    figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--unit", choices=["word", "character", ""], default="word")
    parser.add_argument("--fit", action="store_true", help="prints the default calibration")
    parser.add_argument("--diagram", type=Path, help="draws the reliability diagram of all sets")
    arguments = parser.parse_args()
    if arguments.fit:
        return print(fit_defaults(arguments.data))
    harness.print_header(
        "set",
        "AUC of the mean probability",
        "AUC",
        "ECE",
        "calibrated",
        "by chance",
        "of texts",
        "by chance",
    )
    curves: dict[str, list[tuple[Any, Any]]] = {"mean probability": [], "calibrated": []}
    for name in emission_sets.NAMES:
        dev = EmissionSet(arguments.data / f"{name}_dev.npz")
        decoder = decoder_for(arguments.data, dev, arguments.unit)
        calibrated = decoder.calibrate(dev.rows, dev.transcripts)
        del dev
        test = EmissionSet(arguments.data / f"{name}_test.npz")
        outs, calibrated_outs = decoder(test.rows), calibrated(test.rows)
        words = judged_words(outs, test.transcripts)
        means = np.array([mean_probability(word, out) for out in outs for word in out.words])
        curves["mean probability"].append((means, words[1]))
        curves["calibrated"].append(after := judged_words(calibrated_outs, test.transcripts))
        errors = [calibration_error(*words)]
        for judged in after, judged_texts(calibrated_outs, test.transcripts):
            errors += calibration_error(*judged), error_by_chance(judged[0])
        areas = auc(means, words[1]), auc(*words)
        harness.print_row(name, *(f"{x:.2f}" for x in areas), *(f"{x:.3f}" for x in errors))
    if arguments.diagram:
        draw(curves, arguments.diagram)


if __name__ == "__main__":
    main()
