"""Prints how many right and wrong sentences `ctc clips` keeps, at its default threshold.

Usage: python benchmarks/clips.py DATA
"""

import argparse
import itertools
import random
from pathlib import Path

import harness
import numpy as np
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._subtitles import clips

ROUNDS = 20


def kept_shares(data: EmissionSet, threshold: float) -> list[float]:
    """In percent, of right texts, and of those with a word changed, added or left out."""
    aligner, chance = ctc.Aligner(data.vocabulary), random.Random(0)
    others, kept = " ".join(data.transcripts).split(), []
    for _, (row, text) in itertools.product(
        range(ROUNDS), zip(data.rows, data.transcripts, strict=True)
    ):
        words = text.split()
        i = chance.randrange(len(words))
        other = chance.choice([x for x in others if x != words[i]])
        middles = [[words[i]], [other], [other, words[i]], []]
        texts = (" ".join([*words[:i], *middle, *words[i + 1 :]]) for middle in middles)
        kept.append([clips.confidence_of(aligner, row, x) >= threshold for x in texts])
    return list(100 * np.mean(kept, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--min-confidence", type=float, default=clips.MIN_CONFIDENCE)
    arguments = parser.parse_args()
    harness.print_header("kept (%)", "right", "a wrong word", "a word too many", "a word missing")
    for split, model in itertools.product(["dev", "test"], ["asr", "subword"]):
        data = EmissionSet(arguments.data / f"{model}_{split}.npz")
        shares = kept_shares(data, arguments.min_confidence)
        harness.print_row(f"{model}_{split}", *(f"{x:.0f}" for x in shares))


if __name__ == "__main__":
    main()
