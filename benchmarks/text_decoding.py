"""Error rates on all the sets, beside a peer: with default options, tuned, and with hotwords."""

import argparse
import collections
import gzip
import itertools
import re
import statistics
from pathlib import Path

import harness
import numpy as np
from emission_sets import FIRST_TEN, NAMES, REAL_SCANS, EmissionSet, language_model
from peer_decoder import peer_call

import tf_ctc_ops.numpy as ctc


def texts_of(data: EmissionSet, decoder: ctc.Decoder, **settings: object) -> list[str]:
    return [out.text for out in decoder(data.rows, **settings)]


def defaults(folder: Path) -> None:
    harness.print_header("WER, CER", "no model", "word model", "character model", "peer")
    shares = {}
    for name in NAMES:
        data = EmissionSet(folder / f"{name}_test.npz")
        models = [language_model(folder, name, unit) for unit in ("word", "character")]
        decoders = (ctc.Decoder(data.vocabulary, language_model=x) for x in (None, *models))
        texts = [*(texts_of(data, x) for x in decoders), peer_call(data, models[0])()]
        harness.print_row(name, *map(data.error_rates, texts))
        shares[name] = [data.error_rate(x) / data.error_rate(texts[0]) for x in texts]
    for group, names in {"first ten": FIRST_TEN, "real scans": REAL_SCANS, "all": NAMES}.items():
        means = map(statistics.geometric_mean, zip(*map(shares.get, names), strict=True))
        harness.print_row(f"share of errors left, {group}", *(f"{x:.2f}" for x in means))


def tuned(folder: Path) -> None:
    harness.print_header("set", "WER, CER")
    for name in ("de", "ru", "hi", "forms", "accent"):
        dev, test = (EmissionSet(folder / f"{name}_{split}.npz") for split in ("dev", "test"))
        decoder = ctc.Decoder(dev.vocabulary, language_model=language_model(folder, name))
        weights = decoder.tune(dev.rows, dev.transcripts, progress=False).weights
        harness.print_row(name, test.error_rates(texts_of(test, decoder, **weights)))


def mixed(folder: Path) -> None:
    """A general model, one of 2,000 lines of forms, and their mixture with equal weights."""
    with gzip.open(folder / "forms.txt.gz", "rt") as file:
        own = ctc.LanguageModel.from_text(itertools.islice(file, 2000))
    general, in_capitals = (language_model(folder, name) for name in ("ocr", "asr"))
    models = {
        "books": general,
        "own lines": own,
        "both": ctc.LanguageModel.mix([general, own]),
        "`lm3`": in_capitals,
        "`lm3` and own lines": ctc.LanguageModel.mix([in_capitals, own]),
    }
    harness.print_header("WER, CER", *models)
    for name in ("forms", "ocr"):
        data = EmissionSet(folder / f"{name}_test.npz")
        decoders = (ctc.Decoder(data.vocabulary, language_model=x) for x in models.values())
        harness.print_row(name, *(data.error_rates(texts_of(data, x)) for x in decoders))


def words_of(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def hotword_figures(data: EmissionSet, decoder: ctc.Decoder, counts: dict[str, int]) -> list[str]:
    """The other words are drawn from the books' vocabulary, five times over."""
    truths = list(map(words_of, data.transcripts))
    spoken = {word for words in truths for word in words}
    rare = sorted(word for word in spoken if counts.get(word, 0) < 3 and len(word) > 3)
    absent = sorted(counts.keys() - spoken)
    lists = [np.random.default_rng(seed).permutation(absent).tolist() for seed in range(5)]

    def rates(phrases: list[str]) -> tuple[float, float]:
        texts = texts_of(data, decoder, hotwords=phrases)
        pairs = zip(truths, map(words_of, texts), strict=True)
        found = [word in read for truth, read in pairs for word in truth if word in rare]
        return data.error_rate(texts), 100 * statistics.mean(found)

    wer, recall = rates([])
    added = [statistics.mean(rates(x[:n])[0] for x in lists) - wer for n in (1000, 10_000)]
    among = statistics.mean(rates(rare + x[:1000])[1] for x in lists)
    return [f"{x:.2f}" for x in added] + [f"{x:.0f}%" for x in (recall, rates(rare)[1], among)]


def hotwords(folder: Path) -> None:
    with gzip.open(folder / "books.txt.gz", "rt") as file:
        counts = collections.Counter(words_of(file.read()))
    harm = "WER added by 1,000 absent words", "by 10,000"
    harness.print_header("set", *harm, "recall of rare words", "as hotwords", "among 1,000 others")
    for name in ("asr", "subword", "ocr"):
        data = EmissionSet(folder / f"{name}_test.npz")
        decoder = ctc.Decoder(data.vocabulary, language_model=language_model(folder, name))
        harness.print_row(name, *hotword_figures(data, decoder, counts))


def main() -> None:
    tables = {table.__name__: table for table in (defaults, tuned, mixed, hotwords)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("--table", choices=tables, default="defaults")
    options = parser.parse_args()
    tables[options.table](options.folder)


if __name__ == "__main__":
    main()
