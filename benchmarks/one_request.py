"""Decoding one request at a time, on one thread, as a server does."""

import functools
import statistics
from pathlib import Path
from typing import Any

import harness
import numpy as np
import tensorflow as tf
from emission_sets import language_model, sample_folder
from peer_decoder import peer_call
from speech_data import SpeechData

import tf_ctc_ops as ctc

FRAMES_PER_CHUNK = 8  # This is 160 ms of wav2vec2.


def utterances(folder: Path, name: str) -> float:
    data, model = SpeechData(folder / f"{name}_test.npz"), language_model(folder, name)
    plain = ctc.numpy.Decoder(data.vocabulary, language_model=model)
    module = ctc.Decoder(data.vocabulary, language_model=model)
    probabilities = [tf.nn.softmax(row).numpy() for row in data.rows]
    in_a_graph = tf.function(lambda x: module(x).text)
    times = harness.milliseconds(
        {
            "numpy": lambda: [plain(row).words for row in data.rows],
            "probabilities": lambda: [plain(row).words for row in probabilities],
            "eager": lambda: [module([row]).to_list() for row in data.rows],
            "graph": functools.partial(in_a_graph, data.ragged),
            "peer": peer_call(data, model),
        }
    )
    ratio = times["peer"] / times["numpy"]
    harness.print_row(name, *(1e3 * x / len(data.rows) for x in times.values()), f"{ratio:.1f}x")
    return ratio


def chunks(folder: Path) -> None:
    data, model = SpeechData(folder / "asr_test.npz"), language_model(folder, "asr")
    pieces = np.split(data.frames[: 200 * FRAMES_PER_CHUNK], 200)
    plain = ctc.numpy.Decoder(data.vocabulary, language_model=model)
    module = ctc.Decoder(data.vocabulary, language_model=model)

    def in_numpy() -> Any:
        stream = plain.stream()
        for piece in pieces:
            stream.step(piece)
            words = stream.commit().words, stream.result(final=False).words
        return words

    def eagerly() -> Any:
        state = module.start(1)
        for piece in pieces:
            done, state = module.commit(module.step(state, piece[None]))
            words = done.to_list(), module.result(state, final=False).to_list()
        return words

    ours, eager = (
        1e3 * x / len(pieces)
        for x in harness.milliseconds({"numpy": in_numpy, "eager": eagerly}).values()
    )
    harness.print_header("µs", "NumPy", "TensorFlow, eagerly", "ratio")
    harness.print_row("a chunk, with `commit` and `result`", ours, eager, f"{eager / ours:.0f}x")


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="has the sets of docs/benchmarks.md")
    options = parser.parse_args()
    harness.start(options.simd, 1, ["ctc-beam-decoder"])
    ours = ["NumPy", "NumPy, probabilities", "TensorFlow, eagerly", "a batch in a graph"]
    harness.print_header("µs an utterance", *ours, "peer", "speed-up")
    if not options.folder:
        with sample_folder() as folder:
            utterances(folder, "sample")
        return
    ratios = [utterances(options.folder, name) for name in ("asr", "subword", "ocr")]
    print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.1f}x.")
    chunks(options.folder)


if __name__ == "__main__":
    main()
