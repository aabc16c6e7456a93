"""Times the decoders beside their peers, on one thread."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fast_ctc_decode
import harness
import numpy as np
import tensorflow as tf
from emission_sets import sample_folder
from speech_data import SpeechData

import tf_ctc_ops as ctc


def traced(decoder: Any, inputs: Any, lengths: Any, **options: Any) -> Callable[[], Any]:
    function = tf.function(lambda x, n: decoder(x, n, **options)[0][0])
    return functools.partial(function, tf.constant(inputs), tf.constant(lengths))


def compare(task: str, peer: str, ours: Any, theirs: Any, rates: str = "", rounds: int = 5) -> None:
    times = harness.milliseconds({"ours": ours, "theirs": theirs}, rounds)
    harness.print_row(task, peer, *times.values(), f"{times['theirs'] / times['ours']:.1f}x", rates)


def greedy() -> None:
    arguments = np.random.default_rng(0).standard_normal((400, 32, 1024), np.float32), [400] * 32
    ours, theirs = (traced(module.ctc_greedy_decoder, *arguments) for module in (ctc, tf.nn))
    compare("greedy, B=32, T=400, C=1024", "`tf.nn`", ours, theirs)


def beam(path: Path) -> None:
    data = SpeechData(path)
    classes = np.arange(len(data.tokens))
    others = np.delete(classes, data.blank)

    def rate(decoded: tf.SparseTensor, order: Any = classes) -> str:
        rows = tf.RaggedTensor.from_sparse(decoded).to_list()
        return f"{data.word_error_rate([data.text(order[row]) for row in rows]):.2f}"

    def ours(**options: Any) -> Callable[[], Any]:
        inputs = data.time_major(), data.lengths
        return traced(ctc.ctc_beam_search_decoder, *inputs, blank_index=data.blank, **options)

    blank_last = np.append(others, data.blank)
    exact = ours(beam_width=100)
    stock = traced(tf.nn.ctc_beam_search_decoder, data.time_major()[..., blank_last], data.lengths)
    rates = f"{rate(exact())}, {rate(stock(), blank_last)}"
    compare(f"exact beam, width 100, {path.stem}", "`tf.nn`", exact, stock, rates, rounds=2)

    # This peer wants probabilities with the blank first. Making them is not timed.
    blank_first = np.append(data.blank, others)
    probs = [tf.nn.softmax(row[:, blank_first]).numpy() for row in data.rows]
    alphabet = "".join(chr(0x100 + c) for c in blank_first)

    def peer() -> list[str]:
        return [fast_ctc_decode.beam_search(row, alphabet, 16, 0.0067)[0] for row in probs]

    pruned = ours(beam_width=16, token_threshold=5.0, beam_threshold=10.0)
    texts = [data.text(ord(symbol) - 0x100 for symbol in row) for row in peer()]
    rates = f"{rate(pruned())}, {data.word_error_rate(texts):.2f}"
    compare(f"pruned beam, width 16, {path.stem}", "fast-ctc-decode", pruned, peer, rates)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("emissions", nargs="*", type=Path, help="sets as in emission_sets.py")
    options = parser.parse_args()
    harness.start(options.simd, 1, ["fast-ctc-decode"])
    harness.print_header("task", "peer", "ours (ms)", "peer (ms)", "speed-up", "WER: ours, peer")
    greedy()
    with sample_folder() as folder:
        for path in options.emissions or [folder / "sample_test.npz"]:
            beam(path)


if __name__ == "__main__":
    main()
