"""Prints how well `Aligner.find` finds words, beside grep, and how fast.

Usage: python benchmarks/keyword_search.py DATA [--table ranking|calibration|fit|speed]

The queries of a set are words of its transcripts, and as many words of its language model that no
transcript has. A row counts as found for a query if it has a hit, and as right if its transcript
has the word.
"""

import argparse
import functools
import gzip
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import confidence
import harness
import numpy as np
from emission_sets import NAMES, SPEECH, EmissionSet, language_model
from rapidfuzz import distance, process

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._decoder.calibration import regress

SEVEN = ("asr", "accent", "subword", "ocr", "de", "ru", "hi")
SHORT, MOST_PRESENT = range(2, 4), 300


def words_of(text: str, name: str) -> list[str]:
    """Chinese has no spaces, so any three characters in a row count as a word there."""
    if name == "zh":
        return re.findall(r"(?=([\u4e00-\u9fff]{3}))", text)
    kept = (x if unicodedata.category(x)[0] in "LMN" else " " for x in text.lower())
    return "".join(kept).split()


class Queries(NamedTuple):
    words: list[str]
    is_right: Any  # By row and word.

    @classmethod
    def of(cls, folder: Path, data: EmissionSet, letters: range = range(4, 99)) -> "Queries":
        rng, rows = np.random.default_rng(0), [words_of(x, data.name) for x in data.transcripts]
        corpus = "books" if data.name in (*SPEECH, "ocr") else data.name
        with gzip.open(folder / f"{corpus}.txt.gz", "rt") as file:
            others = set(words_of(file.read(500_000), data.name))
        spoken, alphabet = {x for row in rows for x in row}, data.vocabulary._alphabet()
        present, absent = (
            rng.permutation(
                [
                    x
                    for x in sorted(words)
                    if (len(x) in letters or data.name == "zh")
                    and not alphabet.lacks(x, in_any_case=True)
                ]
            ).tolist()
            for words in (spoken, others - spoken)
        )
        words = present[:MOST_PRESENT] + absent[: min(len(present), MOST_PRESENT)]
        return cls(words, np.array([[x in row for x in words] for row in map(set, rows)]))

    def confidences(self, data: EmissionSet) -> Any:
        found, columns = np.zeros(self.is_right.shape), {x: i for i, x in enumerate(self.words)}
        hits = ctc.Aligner(data.vocabulary).find(data.rows, self.words, min_confidence=0)
        for scores, row in zip(found, hits, strict=True):
            for hit in row:
                scores[columns[hit.text]] = max(scores[columns[hit.text]], hit.confidence)
        return found

    def likenesses(self, data: EmissionSet) -> Any:
        """This is fuzzy grep: how much of a query the most similar decoded word has."""
        return np.array(
            [
                process.cdist(
                    words_of(out.text, data.name) or [""],
                    self.words,
                    scorer=distance.Levenshtein.normalized_similarity,
                ).max(0)
                for out in ctc.Decoder(data.vocabulary)(data.rows)
            ]
        )


def average_precision(scores: Any, is_right: Any) -> float:
    """Equal scores share the precision at their end, and a score of 0 is never found."""
    order = np.argsort(-scores.ravel())
    ranked, right = scores.ravel()[order], is_right.ravel()[order]
    ends = np.searchsorted(-ranked, -ranked, "right")
    return float(np.mean((np.cumsum(right)[ends - 1] / ends * (ranked > 0))[right]))


def found_at_false_alarms(scores: Any, is_right: Any, alarms: int) -> int:
    return int(np.sum(scores[is_right] > np.sort(scores[~is_right])[::-1][alarms]))


def ranking(folder: Path, split: str, _: Path | None) -> None:
    harness.print_header(
        "average precision", "grep", "fuzzy grep", "find", "2 or 3 letters: grep", "find"
    )
    table, notes = {}, ""
    for name in NAMES:
        data = EmissionSet(folder / f"{name}_{split}.npz", only_likely_classes=True)
        long, short = (Queries.of(folder, data, x) for x in (range(4, 99), SHORT))
        alike, found = long.likenesses(data), long.confidences(data)
        table[name] = [average_precision(x, long.is_right) for x in (alike // 1, alike, found)]
        shorts = short.likenesses(data) // 1, short.confidences(data)
        figures = [*table[name], *(average_precision(x, short.is_right) for x in shorts)]
        harness.print_row(name, *(f"{x:.2f}" for x in figures[: 3 if name == "zh" else 5]))
        if name == "subword":
            count = found_at_false_alarms(found, long.is_right, 15)
            notes = f"At 15 false alarms, `subword` has {count} of {long.is_right.sum()}."
    means = np.mean([table[name] for name in SEVEN], 0)
    harness.print_row(f"mean of {', '.join(SEVEN)}", *(f"{x:.3f}" for x in means))
    print(notes)


def calibration(folder: Path, split: str, diagram: Path | None) -> None:
    curves: dict[str, list[tuple[Any, Any]]] = {"4 letters or more": [], "2 or 3 letters": []}
    for name in NAMES:
        data = EmissionSet(folder / f"{name}_{split}.npz", only_likely_classes=True)
        for pairs, letters in zip(curves.values(), (range(4, 99), SHORT), strict=True):
            queries = Queries.of(folder, data, letters)
            found = queries.confidences(data)
            if name != "zh" or letters is not SHORT:
                pairs.append((found[found > 0.01], queries.is_right[found > 0.01]))
    levels = 0.1, 0.3, 0.5, 0.7, 0.9
    harness.print_header("share right at a confidence near", *map(str, levels))
    for label, pairs in curves.items():
        said, is_right = map(np.concatenate, zip(*pairs, strict=True))
        harness.print_row(label, *(f"{is_right[abs(said - x) < 0.05].mean():.2f}" for x in levels))
    if diagram:
        confidence.draw(curves, diagram, "hit")


def terms_of(costs: Any, letters: Any) -> Any:
    """These are the terms of kConfidenceWeights in cc/spotter/constants.h."""
    return np.stack([costs**0, np.log(0.01 + costs), np.log(letters), costs / letters, costs], -1)


def fit(folder: Path, *_unused: Any) -> None:
    """Fits those weights anew on the development sets, to the hits that are not hopeless."""
    header = (Path(__file__).parents[1] / "cc/spotter/constants.h").read_text()
    weights = np.array(re.findall(r"-?\d\.\d+", header.partition("kConfidenceWeights")[2]), float)
    terms, is_right = [], []
    for name in NAMES:
        data = EmissionSet(folder / f"{name}_dev.npz", only_likely_classes=True)
        for lengths in [range(4, 99), SHORT][: 1 if name == "zh" else 2]:
            queries = Queries.of(folder, data, lengths)
            found = queries.confidences(data)
            rows, columns = np.nonzero(found > 0.1)
            letters = np.array([len(x) * (3 if name == "zh" else 1) for x in queries.words])[
                columns
            ]
            # Each confidence is turned back into its cost by bisection.
            low, high = np.zeros(len(rows)), np.full(len(rows), 99.0)
            for _ in range(30):
                costs = (low + high) / 2
                is_low = (
                    1 / (1 + np.exp(-terms_of(costs, letters) @ weights)) > found[rows, columns]
                )
                low, high = np.where(is_low, costs, low), np.where(is_low, high, costs)
            terms.append(terms_of(low, letters)[:, 1:])
            is_right.append(queries.is_right[rows, columns])
    print(regress(np.concatenate(terms), 0, np.concatenate(is_right), weights).round(2))


def speed(folder: Path, split: str, _: Path | None) -> None:
    harness.print_header("an hour (ms)", "decoding", "with a word model", "1 phrase", "1,000")
    for name, frames in ("asr", 180_000), ("accent", 180_000), ("subword", 45_000):
        data = EmissionSet(folder / f"{name}_{split}.npz")
        hour = np.resize(data.frames, (frames, data.frames.shape[1]))
        with gzip.open(folder / "books.txt.gz", "rt") as file:
            words = sorted({x for x in words_of(file.read(), name) if len(x) > 3 and x.isascii()})
        phrases = np.random.default_rng(0).permutation([x for x in words if x.isalpha()])[:1000]
        find = functools.partial(ctc.Aligner(data.vocabulary).find, hour)
        calls = [
            functools.partial(ctc.Decoder(data.vocabulary, language_model=x), hour)
            for x in (None, language_model(folder, name))
        ]
        calls += [functools.partial(find, x) for x in ("something", phrases.tolist())]
        harness.print_row(
            name, *harness.milliseconds({str(i): x for i, x in enumerate(calls)}).values()
        )


def main() -> None:
    tables = {table.__name__: table for table in (ranking, calibration, fit, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("--table", choices=tables, default="ranking")
    parser.add_argument("--split", default="test")
    parser.add_argument("--diagram", type=Path, help="with the calibration, draws its diagram")
    options = parser.parse_args()
    tables[options.table](options.folder, options.split, options.diagram)


if __name__ == "__main__":
    main()
