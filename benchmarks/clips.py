"""Prints how many right and wrong texts `ctc clips` keeps, at its default threshold.

Usage: python benchmarks/clips.py DATA [--logits FOLDER]

FOLDER has another model's logits for the recordings, as hard_recordings.py stores them.
"""

import argparse
import importlib
import itertools
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from emission_sets import EmissionSet
from hard_recordings import model_of

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._subtitles import clips

SETS = "asr", "subword", "accent", "ocr", "forms", "hand", "zh"
TRIALS = 1000
MARGIN_SECONDS = 0.1
Examples = Sequence[tuple[Any, str]]


def cues_of(folder: Path, read_cues: Any) -> Iterator[tuple[Any, str]]:
    rate = model_of(folder)[1]
    for path in sorted(folder.glob("*.srt")):
        logits = np.load(path.with_suffix(".npz"))["logits"]
        for start, end, text in read_cues(path.read_text()):
            first, last = (round(x * rate) for x in (start - MARGIN_SECONDS, end + MARGIN_SECONDS))
            yield logits[max(first, 0) : last + 1], text


def kept_shares(vocabulary: ctc.Vocabulary, examples: Examples, threshold: float) -> list[float]:
    """In percent, of right texts, those with a word changed, added or left out, and other texts."""
    aligner, chance = ctc.Aligner(vocabulary), random.Random(0)
    texts = [text for _, text in examples]
    # Chinese has no spaces, so its characters stand for words.
    space = " " if " ".join(texts).count(" ") > 1.5 * len(texts) else ""
    words_of = str.split if space else list
    others, kept = words_of(space.join(texts)), []
    for row, text in itertools.islice(itertools.cycle(examples), max(TRIALS, len(examples))):
        words = words_of(text)
        i = chance.randrange(len(words))
        other = next(x for x in iter(lambda: chance.choice(others), "") if x != words[i])
        middles = [[words[i]], [other], [other, words[i]], []]
        tried = [space.join([*words[:i], *middle, *words[i + 1 :]]) for middle in middles]
        tried.append(chance.choice([x for x in texts if x != text]))
        kept.append([clips.confidence_of(aligner, row, x) >= threshold for x in tried])
    return list(100 * np.mean(kept, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--logits", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--min-confidence", type=float, default=clips.MIN_CONFIDENCE)
    options = parser.parse_args()
    print("| kept (%) | right | a wrong word | a word too many | a word missing | another text |")

    def print_row(name: str, vocabulary: ctc.Vocabulary, examples: Examples) -> None:
        shares = kept_shares(vocabulary, examples, options.min_confidence)
        print(f"| {name} |", *(f"{x:.0f} |" for x in shares))

    for name in (f"{x}_{options.split}" for x in SETS):
        data = EmissionSet(options.data / f"{name}.npz", only_likely_classes=True)
        print_row(name, data.vocabulary, list(zip(data.rows, data.transcripts, strict=True)))
    sys.path.append(str(options.data / "recordings"))
    read_cues = importlib.import_module("measure").read_cues
    for folder in filter(None, (options.data / "recordings", options.logits)):
        print_row(folder.name, model_of(folder)[0], list(cues_of(folder, read_cues)))


if __name__ == "__main__":
    main()
