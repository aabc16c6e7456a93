"""Prints what patterns gain and cost on the bare fields of the `forms` set.

Usage: python benchmarks/patterns.py DATA
"""

import functools
import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
from confidence import judged_texts
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc

PRECISION = 0.99


class Fields(NamedTuple):
    vocabulary: ctc.Vocabulary
    rows: list[Any]
    truths: list[str]
    patterns: list[str]

    @classmethod
    def read(cls, folder: Path, split: str) -> "Fields":
        path = folder / f"forms_{split}.npz"
        data, patterns = EmissionSet(path), json.loads((folder / "forms_patterns.json").read_text())
        lines = zip(data.rows, data.transcripts, np.load(path)["kind"], strict=True)
        fields = [(row, truth, patterns[kind]) for row, truth, kind in lines if kind in patterns]
        return cls(data.vocabulary, *map(list, zip(*fields, strict=True)))


def threshold_for(confidences: Any, is_right: Any) -> float:
    """The lowest confidence from which on the results have the wanted precision."""
    order = np.argsort(-confidences)
    precisions = np.cumsum(is_right[order]) / np.arange(1, len(order) + 1)
    return float(confidences[order][precisions >= PRECISION].min(initial=1))


def one_at_a_time(decoder: ctc.Decoder, rows: list[Any], patterns: list[Any]) -> list[Any]:
    return [decoder(row, pattern=x) for row, x in zip(rows, patterns, strict=True)]


def list_misses(folder: Path, split: str) -> None:
    """Matches each row of `accent` against a list of all the set's transcripts."""
    data = EmissionSet(folder / f"accent_{split}.npz")
    decoder, texts = ctc.Decoder(data.vocabulary), sorted(set(data.transcripts))
    listed = ctc.Decoder(data.vocabulary, pattern=texts)
    start = time.process_time()
    outs = listed(data.rows)
    seconds = time.process_time() - start
    misses = []
    for row, out in zip(data.rows, outs, strict=True):
        each = decoder([row] * len(texts), row_patterns=[[x] for x in texts])
        best = max(each, key=lambda x: x.score)
        misses.append(best.text != out.text and best.score > out.score)
    harness.print_header("list", "rows that miss a better entry, %", "ms a row")
    harness.print_row(f"{len(texts)} texts", 100 * np.mean(misses), 1e3 * seconds / len(outs))


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--list", action="store_true", help="measures a long list of texts instead")
    arguments = parser.parse_args()
    harness.start(arguments.simd, 1)
    if arguments.list:
        return list_misses(arguments.data, arguments.split)
    dev, test = (Fields.read(arguments.data, x) for x in ("dev", arguments.split))
    plain = ctc.Decoder(dev.vocabulary)
    searches: dict[str, tuple[list[Any], list[Any]]] = {
        "no pattern": ([None] * len(dev.rows), [None] * len(test.rows)),
        "patterns": (dev.patterns, test.patterns),
    }
    times = harness.milliseconds(
        {
            name: functools.partial(one_at_a_time, plain, test.rows, patterns)
            for name, (_, patterns) in searches.items()
        }
    )
    harness.print_header(
        f"{len(test.rows)} fields",
        "right, %",
        "outside the pattern",
        "µs a field",
        f"accepted at {PRECISION:.0%} precision, %",
        "with the threshold from dev",
        "their precision",
    )
    for name, (dev_patterns, patterns) in searches.items():
        decoder = plain.calibrate(dev.rows, dev.truths, row_patterns=dev_patterns)
        threshold = threshold_for(
            *judged_texts(decoder(dev.rows, row_patterns=dev_patterns), dev.truths)
        )
        outs = decoder(test.rows, row_patterns=patterns)
        confidences, is_right = judged_texts(outs, test.truths)
        harness.print_row(
            name,
            100 * is_right.mean(),
            sum(not re.fullmatch(x, out.text) for x, out in zip(test.patterns, outs, strict=True)),
            1000 * times[name] / len(outs),
            100 * np.mean(confidences >= threshold_for(confidences, is_right)),
            100 * np.mean(confidences >= threshold),
            100 * is_right[confidences >= threshold].mean(),
        )


if __name__ == "__main__":
    main()
