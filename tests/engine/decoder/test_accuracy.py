"""Error rates on a real model's emissions, so that no change to the score passes unnoticed.

tools/record_emissions.py made them. If a figure moves on purpose, run the benchmark on all its sets
before changing it here.
"""

from pathlib import Path

import numpy as np
import pytest

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._decoder.error_rates import edit_distance

DATA = dict(np.load(Path(__file__).with_name("emissions.npz")))
ROWS = np.split(DATA["steps"] / DATA["steps_per_nat"], np.cumsum(DATA["lengths"])[:-1])
TRUTHS = DATA["transcripts"].tolist()


@pytest.mark.parametrize(
    ("unit", "order", "word_errors", "character_errors"),
    [(None, 0, 162, 283), ("word", 3, 93, 174), ("character", 6, 119, 225)],
)
def test_errors_with_default_options(unit, order, word_errors, character_errors):
    model = unit and ctc.LanguageModel.from_text(DATA["corpus"], order, unit=unit)
    decoder = ctc.Decoder(ctc.Vocabulary(DATA["tokens"].tolist()), language_model=model)
    pairs = [(out.text, truth) for out, truth in zip(decoder(ROWS), TRUTHS, strict=True)]
    words = sum(edit_distance(found.split(), truth.split()) for found, truth in pairs)
    characters = sum(edit_distance(*pair) for pair in pairs)
    # Another instruction set may round a near tie the other way.
    assert (words, characters) == pytest.approx((word_errors, character_errors), abs=1)


def test_edit_distance(rng):
    for _ in range(200):
        found, truth = (rng.integers(0, 3, rng.integers(0, 90)) for _ in range(2))
        row = list(range(len(truth) + 1))
        for unit in found:
            above, row = row, [row[0] + 1]
            for i, wanted in enumerate(truth):
                row.append(min(above[i] + (unit != wanted), above[i + 1] + 1, row[i] + 1))
        assert edit_distance(found, truth) == row[-1]
