"""Scores the aligner on recordings with music, noise and interruptions.

Usage: python benchmarks/hard_recordings.py DATA [--logits FOLDER]

DATA/recordings has the sound, the true cues, wav2vec2's logits, and the scoring in measure.py.
"""

import argparse
import gzip
import importlib
import random
import shutil
import sys
import types
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.speech import SpeechModel

OUTRO_DRAWS = 10


def listen(recordings: Path, name: str, folder: Path) -> None:
    """Stores another model's logits in the layout of the recordings' own."""
    model = SpeechModel(name)
    vocabulary = model.vocabulary
    folder.mkdir(parents=True)
    for path in recordings.glob("*.opus"):
        np.savez(
            folder / path.stem,
            logits=model.listen(path),
            vocabulary=vocabulary.tokens,
            blank_index=vocabulary.blank_index,
            frames_per_second=model.frames_per_second,
        )
    for path in recordings.glob("*.srt"):
        shutil.copyfile(path, folder / path.name)


def model_of(folder: Path) -> tuple[ctc.Vocabulary, float]:
    with np.load(next(folder.glob("*.npz"))) as arrays:
        vocabulary = ctc.Vocabulary(
            arrays["vocabulary"].tolist(), int(arrays.get("blank_index", 0))
        )
        return vocabulary, float(arrays.get("frames_per_second", 50))


def placed_in_outro(measure: Any, folder: Path, corpus: Path) -> float:
    """A transcript ends in three sentences that nobody says, and its recording in music."""
    aligner, chance, placed = ctc.Aligner(model_of(folder)[0]), random.Random(0), []
    with gzip.open(corpus, "rt") as file:
        books = [line.strip() for line in file if 3 <= len(line.split()) <= 14]
    music = np.load(folder / "music_jazz.npz")["logits"]
    for path in sorted(folder.glob("*.srt")):
        logits = np.concatenate([np.load(path.with_suffix(".npz"))["logits"], music])
        spoken = [text for *_, text in measure.read_cues(path.read_text())]
        for _ in range(OUTRO_DRAWS):
            out = aligner(logits, spoken + chance.sample(books, 3))
            placed += [x.start is not None for x in out.sentences[len(spoken) :]]
    return 100 * float(np.mean(placed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--logits", type=Path, help="a folder for another model's logits")
    parser.add_argument("--model", default="nvidia/parakeet-ctc-0.6b", help="fills that folder")
    options = parser.parse_args()
    recordings, corpus = options.data / "recordings", options.data / "books.txt.gz"
    if options.logits and not options.logits.exists():
        listen(recordings, options.model, options.logits)
    sys.path.append(str(recordings))
    measure: Any = importlib.import_module("measure")
    warnings.filterwarnings("ignore", "Too little of the subtitles")
    columns = []
    for folder in filter(None, (recordings, options.logits)):
        # The script knows only wav2vec2's frame rate and its way to write tokens.
        vocabulary, measure.FPS = model_of(folder)
        measure.ctc = types.SimpleNamespace(
            Aligner=ctc.Aligner,
            to_subtitles=ctc.to_subtitles,
            Vocabulary=lambda *_, x=vocabulary: x,
        )
        outro = {"unrelated placed, in an outro": placed_in_outro(measure, folder, corpus)}
        columns.append(measure.shares(folder, corpus) | outro)
    for name in columns[0]:
        print(f"| {name} |", *(f"{x[name]:.1f} |" for x in columns))


if __name__ == "__main__":
    main()
