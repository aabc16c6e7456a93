"""Fits the default weights and the score's constants on the development sets.

It decodes each set at random points of the ranges below, and smooths each error rate with a
quadratic. It then reports test errors at the point that is best for all sets, and for each set at
the point that is best for the others.
"""

import argparse
import itertools
import struct
from pathlib import Path
from typing import Any

import harness
import jiwer
import numpy as np
from emission_sets import NAMES, EmissionSet, language_model

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import native

# These are the fields of ScoreConstants in cc/decoder/score_constants.h.
CONSTANTS = (
    "credit_discount mark_credit space_credit code_cost language_cost letter_toll "
    "other_form_cost unknown_word_cost number_cost capitals_cost"
)
SHARED = {"lm_weight": (0.2, 0.7), "mark_credit": (0, 3), "code_cost": (8, 22)}
RANGES = {
    "word": SHARED
    | {"word_bonus": (0.3, 2), "credit_discount": (0, 1.2), "unknown_word_cost": (0, 6)},
    "character": SHARED | {"credit_discount": (1, 2.2), "space_credit": (0, 3.5)},
}
# The sets say little about these. None of them has a model of the wrong language, for example.
FIXED = {
    "word": {"language_cost": 40, "letter_toll": 5, "other_form_cost": 2.5, "number_cost": 4},
    "character": {
        "language_cost": 25,
        "letter_toll": 3,
        "other_form_cost": 1.5,
        "number_cost": 5,
        "capitals_cost": 6,
    },
}
# No rate may exceed that without a model, and this is what it costs if one does.
HARM_WEIGHT = 10


class Trial:
    def __init__(self, folder: Path, name: str, split: str, unit: str) -> None:
        self._data = data = EmissionSet(folder / f"{name}_{split}.npz", only_likely_classes=True)
        model = language_model(folder, name, unit)
        self._decoder = ctc.Decoder(data.vocabulary, language_model=model)
        self.without_model = self._rates(ctc.Decoder(data.vocabulary)(data.rows))

    def _rates(self, found: list[Any]) -> Any:
        """WER, CER, and the CER of letters and digits alone, which spaces cannot make up for."""
        both = self._data.transcripts, [out.text for out in found]
        truths, texts = (["".join(filter(str.isalnum, x)) or "?" for x in side] for side in both)
        wer = jiwer.cer if self._data.name == "zh" else jiwer.wer
        return 100 * np.array([wer(*both), jiwer.cer(*both), jiwer.cer(truths, texts)])

    def rates_at(self, point: dict[str, float]) -> Any:
        values = struct.pack(
            "10f", *((FIXED[self._decoder.lm_unit] | point).get(x, 0) for x in CONSTANTS.split())
        )
        engine = self._decoder._engine()
        handle = engine._copy(native.library().TfCtcPrivateWithConstants, values)
        # This is the rule of DefaultWeights in cc/decoder/decoder.cc.
        share = 0.5 if self._data.name == "subword" else 1
        weights = {name: share * point.get(name, 0) for name in engine.weights}
        rows = self._data.rows
        engines = engine._replace(handle=handle).for_rows(len(rows), **weights)
        return self._rates(self._decoder._read(self._decoder._run(engines, rows), len(rows)))


def quadratic_terms(points: Any) -> Any:
    columns = [np.ones(len(points)), *points.T]
    return np.stack([a * b for a, b in itertools.combinations_with_replacement(columns, 2)], 1)


def fit(folder: Path, unit: str, trials: int) -> None:
    rng, (lows, highs) = np.random.default_rng(0), np.transpose(list(RANGES[unit].values()))

    def named(point: Any) -> dict[str, float]:
        return dict(zip(RANGES[unit], (lows + point * (highs - lows)).round(2), strict=True))

    tried, dense = rng.random((trials, len(lows))), rng.random((200_000, len(lows)))
    losses = {}
    for name in NAMES:
        trial = Trial(folder, name, "dev", unit)
        shares = np.log([trial.rates_at(named(x)) / trial.without_model for x in tried])
        smooth = quadratic_terms(dense) @ np.linalg.lstsq(quadratic_terms(tried), shares)[0]
        harm = np.maximum(smooth, 0).sum(1)
        losses[name] = smooth[:, :2].mean(1) / len(NAMES) + HARM_WEIGHT * harm

    def best_without(left_out: str) -> dict[str, float]:
        total = np.sum([loss for name, loss in losses.items() if name != left_out], 0)
        return named(dense[np.argsort(total)[:100]].mean(0))

    print(f"\n{unit}:", ", ".join(f"{name} {x}" for name, x in best_without("").items()))
    harness.print_header("test WER, CER", "no model", "fitted on all", "fitted on the others")
    rows = []
    for name in NAMES:
        trial = Trial(folder, name, "test", unit)
        rows.append([trial.without_model, *(trial.rates_at(best_without(x)) for x in ("", name))])
        harness.print_row(name, *(f"{wer:.1f}, {cer:.1f}" for wer, cer, _ in rows[-1]))
    wers = np.log(rows)[..., 0]
    harness.print_row("share left", *(f"{x:.3f}" for x in np.exp((wers - wers[:, :1]).mean(0))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("--unit", choices=RANGES, default="word")
    parser.add_argument("--trials", type=int, default=100)
    fit(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
