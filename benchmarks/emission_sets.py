"""Reads the sets of real emissions and their language models, and scores texts against them.

A set is an .npz with `lengths`, `transcripts`, `vocabulary`, `blank_index` and the rows' frames end
to end. They are either `logits` [sum of T, C], or the `log_probs` of each frame's best `classes`
with one value for all the `rest`.
"""

import contextlib
import functools
import gzip
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._decoder.error_rates import edit_distance

SPEECH = ("asr", "subword", "accent")
FIRST_TEN = (*SPEECH, "ocr", "forms", "de", "fr", "ru", "hi", "zh")
REAL_SCANS = ("hand", "arabic")
NAMES = (*FIRST_TEN, *REAL_SCANS)


def _frames_of(arrays: Mapping[str, Any], kept: Any) -> Any:
    if "logits" in arrays:
        return arrays["logits"].astype(np.float32)
    # The last column takes the classes that are not kept.
    columns = np.full(len(arrays["vocabulary"]), len(kept))
    columns[kept] = range(len(kept))
    frames = np.repeat(arrays["rest"].astype(np.float32)[:, None], len(kept) + 1, 1)
    np.put_along_axis(frames, columns[arrays["classes"]], arrays["log_probs"], 1)
    return np.ascontiguousarray(frames[:, :-1])


class EmissionSet:
    def __init__(self, path: Path, only_likely_classes: bool = False) -> None:
        """Leaving out the classes that no frame favours saves time where only errors count."""
        with np.load(path) as arrays:
            tokens, blank = arrays["vocabulary"], int(arrays["blank_index"])
            kept = np.arange(len(tokens))
            if only_likely_classes and len(tokens) > 2000:
                scores = arrays["log_probs"]
                kept = np.union1d(arrays["classes"][scores > scores.max(1)[:, None] - 8], blank)
            self.lengths, self.frames = arrays["lengths"], _frames_of(arrays, kept)
            self.transcripts: list[str] = arrays["transcripts"].tolist()
        self.tokens: list[str] = tokens[kept].tolist()
        self.blank = kept.tolist().index(blank)
        self.name = path.stem.rpartition("_")[0]
        self.rows = np.split(self.frames, np.cumsum(self.lengths)[:-1])
        self.vocabulary = ctc.Vocabulary(self.tokens, self.blank)

    def units(self, text: str, metric: str) -> Sequence[str]:
        """Chinese has no words to count, so both of its rates are of characters."""
        return text.split() if metric == "wer" and self.name != "zh" else text

    def error_rate(self, texts: Sequence[str], metric: str = "wer") -> float:
        """In percent."""
        pairs = [
            [self.units(x, metric) for x in pair]
            for pair in zip(texts, self.transcripts, strict=True)
        ]
        return (
            100
            * sum(edit_distance(*pair) for pair in pairs)
            / sum(len(truth) for _, truth in pairs)
        )

    def error_rates(self, texts: Sequence[str]) -> str:
        return f"{self.error_rate(texts):.1f}, {self.error_rate(texts, 'cer'):.1f}"


@contextlib.contextmanager
def sample_folder() -> Iterator[Path]:
    """A folder with the set `sample`, for a reader who lacks the others.

    These are the repository's own emissions, from tools/record_emissions.py.
    """
    arrays = np.load(Path(__file__).parents[1] / "tests/engine/decoder/emissions.npz")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            Path(folder, "sample_test.npz"),
            logits=arrays["steps"] / arrays["steps_per_nat"],
            lengths=arrays["lengths"].astype(np.int32),
            transcripts=arrays["transcripts"],
            vocabulary=arrays["tokens"],
            blank_index=0,
        )
        corpus = "\n".join(arrays["corpus"]).encode()
        Path(folder, "sample.txt.gz").write_bytes(gzip.compress(corpus))
        yield Path(folder)


@functools.cache
def _model(folder: Path, corpus: str, unit: str) -> ctc.LanguageModel:
    if unit == "word" and corpus in ("speech", "books"):
        return ctc.LanguageModel.from_file(
            folder / ("lm3.arpa.gz" if corpus == "speech" else "books3.arpa.gz"), progress=False
        )
    if unit == "word":
        path = folder / f"{'zh_words' if corpus == 'zh' else corpus}.txt.gz"
        prune = [0] if corpus in (*REAL_SCANS, "sample") else [0, 1, 1]
        return ctc.LanguageModel.from_text(path, 3, prune=prune, progress=False)
    with gzip.open(folder / f"{'books' if corpus == 'speech' else corpus}.txt.gz", "rt") as file:
        lines = (
            (re.sub("[^A-Z']+", " ", line.upper()) for line in file) if corpus == "speech" else file
        )
        return ctc.LanguageModel.from_text(
            lines, 5 if corpus == "zh" else 6, unit=unit, progress=False
        )


def language_model(folder: Path, name: str, unit: str = "word") -> ctc.LanguageModel:
    """The model of words or of characters that goes with a set."""
    return _model(
        folder, "speech" if name in SPEECH else "books" if name in ("ocr", "forms") else name, unit
    )
