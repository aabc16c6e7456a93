"""Decoding with a language model, and loading one, beside their peers on one thread."""

import functools
import gzip
import shutil
import tempfile
from pathlib import Path

import ctc_beam_decoder
import harness
import kenlm
import numpy as np
import tensorflow as tf
from speech_data import SpeechData

import tf_ctc_ops as ctc

PEER_WEIGHTS = {"alpha": 0.5, "beta": -1}


def decoding(arpa: Path, path: Path) -> None:
    data = SpeechData(path)
    model = ctc.LanguageModel.from_arpa(arpa)
    decoder = ctc.Decoder(ctc.Vocabulary(data.tokens, data.blank), language_model=model)
    logits = tf.constant(data.time_major.transpose(1, 0, 2))
    ours = functools.partial(tf.function(decoder), logits, tf.constant(data.lengths))

    # The peer wants log-probabilities. Making them is not timed.
    labels = [
        "" if c == data.blank else token.replace("|", " ") for c, token in enumerate(data.tokens)
    ]
    other = ctc_beam_decoder.build_ctcdecoder(labels, str(arpa), **PEER_WEIGHTS)
    rows = [tf.nn.log_softmax(row).numpy() for row in data.rows]

    def peer() -> list[str]:
        return [other.decode(row, beam_width=16) for row in rows]

    times = harness.milliseconds({"ours": ours, "peer": peer})
    rates = (f"{data.word_error_rate(texts):.2f}" for texts in (ours().text[:, 0], peer()))
    harness.print_row(path.stem, *times.values(), f"{times['peer'] / times['ours']:.1f}x", *rates)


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
    ours = functools.partial(ctc.LanguageModel.from_arpa, arpa, progress=False)
    times = harness.milliseconds({"ours": ours, "peer": lambda: kenlm.Model(str(arpa), config)})
    model = ours()
    count = sum(model.counts)
    ratio = f"{times['peer'] / times['ours']:.1f}x"
    harness.print_row(name, f"{count:,}", *times.values(), ratio, model.nbytes / count)
    return model.counts


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("arpa", type=Path, help="a gzipped ARPA file")
    parser.add_argument("emissions", nargs="*", type=Path, help="see speech_data.py")
    options = parser.parse_args()
    harness.start(options.simd, 1, ["ctc-beam-decoder", "kenlm"])
    with tempfile.TemporaryDirectory() as folder:
        # The peer decodes worse when it is given the packed file.
        plain, large = Path(folder, "plain.arpa"), Path(folder, "large.arpa")
        with gzip.open(options.arpa) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
        harness.print_header("set", "ours (ms)", "peer (ms)", "speed-up", "our WER", "peer's WER")
        for path in options.emissions:
            decoding(plain, path)
        harness.print_header(
            "model", "n-grams", "ours (ms)", "kenlm (ms)", "speed-up", "bytes an n-gram"
        )
        counts = loading("as given", plain)
        loading("gzipped", options.arpa)
        write_random_model(large, [10 * count for count in counts])
        loading("generated", large)


if __name__ == "__main__":
    main()
