"""Prints what examples/rescore.py gains on three test sets, with weights from their dev sets.

Usage: python benchmarks/rescoring.py DATA
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import emission_sets
import harness
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
import rescore


def read_set(path: Path, model: rescore.NeuralModel) -> tuple[Any, list[str]]:
    data = EmissionSet(path)
    words = emission_sets.language_model(path.parent, data.name)
    outs = ctc.Decoder(data.vocabulary, language_model=words, top_paths=16, beam_threshold=None)(
        data.rows
    )
    return [rescore.candidates_of(out, model) for out in outs], data.transcripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    arguments = parser.parse_args()
    model = rescore.NeuralModel(arguments.model)
    harness.print_header("set", "weight", "credit", "WER", "rescored")
    for name in "asr", "subword", "ocr":
        weights = rescore.pick_weights(*read_set(arguments.data / f"{name}_dev.npz", model))
        test = read_set(arguments.data / f"{name}_test.npz", model)
        rates = rescore.word_error_rate(*test, 0, 0), rescore.word_error_rate(*test, *weights)
        harness.print_row(name, *map(str, weights), *(f"{x:.1f}" for x in rates))


if __name__ == "__main__":
    main()
