"""Prints the WER and the time of pretrained models on the hard recordings, with default options.

Usage: python benchmarks/speech_models.py DATA [MODEL...]
"""

import argparse
import re
import time
import warnings
from pathlib import Path

import harness

from tf_ctc_ops.numpy._decoder.error_rates import edit_distance
from tf_ctc_ops.speech import SpeechModel

GROUPS = {
    "meetings": ["meeting_turns", "meeting_crosstalk"],
    "reading over music": ["reading_over_jazz", "reading_over_strings"],
    "music and whales": ["music_jazz", "noise_whales"],
    "German and Spanish": ["reading_german", "song_spanish"],
}
MODELS = ["facebook/wav2vec2-base-960h", "nvidia/parakeet-ctc-0.6b"]


def words_of(text: str) -> list[str]:
    """A subtitle file's numbers and times are no words."""
    return re.findall(r"[^\W\d_]+(?:'[a-z]+)?", text.lower())


def measure(model: SpeechModel, folder: Path, names: list[str]) -> str:
    errors = words = 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for name in names:
            cues = folder / f"{name}.srt"
            truth = words_of(cues.read_text()) if cues.exists() else []
            found = words_of(model.decoder()(model.listen(folder / f"{name}.opus")).text)
            errors, words = errors + edit_distance(found, truth), words + len(truth)
    doubted = sum("unsure" in str(x.message) for x in caught)
    figure = f"{100 * errors / words:.1f}%" if words else f"{errors} words"
    return figure + f", {doubted} of {len(names)} doubted" * (doubted > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("models", nargs="*", default=MODELS)
    options = parser.parse_args()
    harness.print_header("model", *GROUPS, "seconds")
    for name in options.models:
        model, start = SpeechModel(name), time.perf_counter()
        cells = [measure(model, options.folder / "recordings", x) for x in GROUPS.values()]
        harness.print_row(name, *cells, time.perf_counter() - start)


if __name__ == "__main__":
    main()
