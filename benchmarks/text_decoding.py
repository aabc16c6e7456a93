"""Decoding three real models with default options, beside a peer at its defaults, on one thread."""

import difflib
import functools
import gzip
import shutil
import tempfile
from pathlib import Path
from typing import Any

import ctc_beam_decoder
import harness
import numpy as np
import tensorflow as tf
from speech_data import SpeechData

import tf_ctc_ops as ctc

CHARACTERS = "character 6-gram"
PAIRS = [("asr", "lm3"), ("subword", "lm3"), ("ocr", "books3"), ("ocr", "lm3"), ("ocr", CHARACTERS)]


def peer_call(data: SpeechData, arpa: Path) -> Any:
    """The peer wants log-probabilities, and making them is not timed."""
    labels = [" " if token == data.vocabulary.word_separator else token for token in data.tokens]
    labels[data.blank] = ""
    # It does not fold letter case, so it gets the model in that of the transcripts.
    fold = str.lower if "".join(data.transcripts).islower() else str
    with tempfile.NamedTemporaryFile("w", suffix=".arpa") as plain, gzip.open(arpa, "rt") as packed:
        shutil.copyfileobj(packed, plain) if fold is str else plain.write(fold(packed.read()))
        plain.flush()
        peer = ctc_beam_decoder.build_ctcdecoder(labels, plain.name)
    rows = [tf.nn.log_softmax(row).numpy() for row in data.rows]
    return lambda: [peer.decode(row, beam_width=16) for row in rows]


def confidence_auc(data: SpeechData, out: ctc.Transcripts) -> float:
    """The chance that a right word has a higher confidence than a wrong one."""
    is_right = []
    for words, truth in zip(out.words[:, 0].to_list(), data.transcripts, strict=True):
        matcher = difflib.SequenceMatcher(None, words, truth.encode().split(), autojunk=False)
        right = {i + k for i, _, size in matcher.get_matching_blocks() for k in range(size)}
        is_right += [i in right for i in range(len(words))]
    confidence, mask = out.word_confidence[:, 0].flat_values.numpy(), np.array(is_right)
    return float(np.mean(np.sign(confidence[mask, None] - confidence[~mask]) + 1) / 2)


def oracle_rate(data: SpeechData, model: ctc.LanguageModel) -> float:
    """The WER of each row's best text out of 16."""
    texts = ctc.Decoder(data.vocabulary, language_model=model, top_paths=16)(data.ragged).text
    truth = tf.strings.split(data.transcripts).to_sparse()
    edits = [
        tf.edit_distance(tf.strings.split(x).to_sparse(), truth, False)
        for x in tf.unstack(texts, axis=1)
    ]
    return data.word_error_rate(tf.gather(texts, np.argmin(edits, 0), batch_dims=1))


def compare(folder: Path, name: str, model_name: str) -> None:
    data, arpa = SpeechData(folder / f"{name}.npz"), folder / f"{model_name}.arpa.gz"
    if model_name == CHARACTERS:
        model = ctc.LanguageModel.from_text(folder / "books.txt.gz", 6, unit="character")
    else:
        model = ctc.LanguageModel.from_file(arpa)
    decoder = ctc.Decoder(data.vocabulary, language_model=model)
    ours = functools.partial(tf.function(decoder), data.ragged)
    # The peer returns only text. The op computes the times and confidences either way.
    text_only = functools.partial(tf.function(lambda x: decoder(x).text), data.ragged)
    # The peer has no models of characters, and cannot use an upper-case one on cased text.
    has_peer = model_name == "books3" or not name.startswith("ocr")
    contenders = {
        "ours": ours,
        "text": text_only,
        **({"peer": peer_call(data, arpa)} if has_peer else {}),
    }
    times = harness.milliseconds(contenders)
    harness.print_row(
        f"{name}, {model_name}",
        data.error_rates(ctc.Decoder(data.vocabulary)(data.ragged).text[:, 0]),
        data.error_rates(ours().text[:, 0]),
        data.error_rates(contenders["peer"]()) if has_peer else "",
        f"{times['text']:.0f} ({times['ours']:.0f})",
        times.get("peer", ""),
        "{:.1f}x ({:.1f}x)".format(*(times["peer"] / times[x] for x in ("text", "ours")))
        if has_peer
        else "",
        f"{oracle_rate(data, model):.1f}",
        f"{confidence_auc(data, ours()):.2f}",
    )


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    harness.start(options.simd, 1, ["ctc-beam-decoder"])
    rates, times = ["no model", "ours", "peer"], ["ours (ms)", "peer (ms)", "speed-up"]
    harness.print_header("set and model", *rates, *times, "oracle WER", "AUC")
    for name, model_name in PAIRS:
        compare(options.folder, f"{name}_{options.split}", model_name)


if __name__ == "__main__":
    main()
