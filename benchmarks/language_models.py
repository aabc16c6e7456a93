"""Loading and estimating language models, beside KenLM on one thread."""

import functools
import gzip
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
import kenlm
import numpy as np

import tf_ctc_ops as ctc


def write_random_model(path: Path, counts: list[int]) -> None:
    """Random words, and n-grams whose shorter parts are all there, in no order."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("A"), ord("Z") + 1, (2 * counts[0], 12), np.uint8)
    sizes = rng.integers(3, 13, len(letters))
    spelled = (bytes(row[:n]).decode() for row, n in zip(letters, sizes, strict=True))
    words = list(dict.fromkeys(["<unk>", "<s>", "</s>", *spelled]))[: counts[0]]
    ngrams = [np.arange(len(words))[:, None]]
    for count in counts[1:]:
        shorter = ngrams[-1][ngrams[-1][:, 0] > 2]
        left = shorter[rng.integers(len(shorter), size=3 * count)]
        # Joins n-grams whose ends overlap.
        keys, wanted = (
            x @ 1_000_003 ** np.arange(x.shape[1]) for x in (shorter[:, :-1], left[:, 1:])
        )
        order = np.argsort(keys)
        begin, end = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
        found = end > begin
        right = shorter[order[rng.integers(begin[found], end[found])]]
        joined = np.unique(np.hstack([left[found], right[:, -1:]]), axis=0)
        ngrams.append(rng.permutation(joined)[:count])
    with path.open("w") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={len(rows)}\n" for n, rows in enumerate(ngrams, 1))
        for n, rows in enumerate(ngrams, 1):
            file.write(f"\n\\{n}-grams:\n")
            scores = rng.uniform(-6, -0.1, (len(rows), 2)).tolist()
            for row, (score, backoff) in zip(rows.tolist(), scores, strict=True):
                tail = f"\t{backoff / 6:.7f}" if n < len(ngrams) else ""
                file.write(f"{score:.7f}\t{' '.join(words[w] for w in row)}{tail}\n")
        file.write("\n\\end\\\n")


def loading(name: str, arpa: Path) -> list[int]:
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    ours = functools.partial(ctc.LanguageModel.from_file, arpa, progress=False)
    times = harness.milliseconds({"ours": ours, "peer": lambda: kenlm.Model(str(arpa), config)})
    model = ours()
    count = sum(model.counts)
    ratio = f"{times['peer'] / times['ours']:.1f}x"
    harness.print_row(name, f"{count:,}", *times.values(), ratio, model.nbytes / count)
    return model.counts


def estimating(corpus: Path, order: int, lmplz: Path) -> None:
    ours = functools.partial(ctc.LanguageModel.from_text, corpus, order, progress=False)
    command = [lmplz, "-o", str(order), "-S", "1G", "--text", corpus, "--arpa", f"{corpus}.arpa"]
    peer = functools.partial(subprocess.run, command, check=True, capture_output=True)
    times = harness.milliseconds({"ours": ours, "peer": peer}, rounds=3)
    ratio = f"{times['peer'] / times['ours']:.1f}x"
    harness.print_row(order, f"{sum(ours().counts):,}", *times.values(), ratio)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("arpa", type=Path, help="a gzipped ARPA file")
    parser.add_argument("--corpus", type=Path, help="gzipped text, with a sentence on each line")
    parser.add_argument("--lmplz", type=Path, default="lmplz", help="KenLM's estimator")
    options = parser.parse_args()
    harness.start(options.simd, 1, ["kenlm"])
    with tempfile.TemporaryDirectory() as folder:

        def unpacked(path: Path) -> Path:
            with gzip.open(path) as source, Path(folder, path.stem).open("wb") as target:
                shutil.copyfileobj(source, target)
            return Path(folder, path.stem)

        harness.print_header(
            "model", "n-grams", "ours (ms)", "kenlm (ms)", "speed-up", "bytes an n-gram"
        )
        counts = loading("as given", unpacked(options.arpa))
        loading("gzipped", options.arpa)
        write_random_model(Path(folder, "large.arpa"), [10 * count for count in counts])
        loading("generated", Path(folder, "large.arpa"))
        if options.corpus:
            harness.print_header("order", "n-grams", "ours (ms)", "lmplz (ms)", "speed-up")
            for order in (3, 5):
                estimating(unpacked(options.corpus), order, options.lmplz)


if __name__ == "__main__":
    main()
