"""What lexicons, hotwords and long streams cost the text search, on one thread."""

import functools
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
import tensorflow as tf
from speech_data import SpeechData

import tf_ctc_ops as ctc

FRAMES_PER_SECOND = 50


def compare(data: SpeechData, task: str, **decoders: list[ctc.Decoder]) -> None:
    """The first contender is the baseline. A contender's decoders take turns."""

    def run(functions: list[Any]) -> None:
        for function in functions:
            function(data.ragged)

    calls = {x: functools.partial(run, list(map(tf.function, y))) for x, y in decoders.items()}
    baseline, guided = harness.milliseconds(calls).values()
    harness.print_row(task, baseline, guided, f"{guided / baseline:.1f}x")


def guides(folder: Path, speech: SpeechData, model: ctc.LanguageModel) -> None:
    harness.print_header("guide", "baseline (ms)", "with it (ms)", "cost")
    lines = SpeechData(folder / "ocr_dev.npz")
    reader = functools.partial(ctc.Decoder, lines.vocabulary, language_model=model)
    words = sorted(
        {w.strip(".,;:!?'\"") for text in lines.transcripts for w in text.split()} - {""}
    )
    compare(lines, "a lexicon, 6,625 classes", plain=[reader()], guided=[reader(lexicon=words)])
    strong = reader(hotwords={"Weena": 30})
    compare(lines, "a hotword of boost 30, 6,625 classes", plain=[reader()], guided=[strong])

    def with_hotwords(count: int, seed: int) -> ctc.Decoder:
        codes = np.random.default_rng(seed).integers(ord("A"), ord("Z") + 1, (count, 8), np.uint8)
        return ctc.Decoder(
            speech.vocabulary, language_model=model, hotwords=list(map(bytes, codes))
        )

    few, many = ([with_hotwords(count, seed) for seed in range(3)] for count in (10, 100_000))
    compare(speech, "100,000 hotwords against 10, three decoders", few=few, many=many)


def stream(speech: SpeechData, model: ctc.LanguageModel) -> None:
    decoder = ctc.Decoder(speech.vocabulary, language_model=model)

    @tf.function(input_signature=[decoder.state_spec, tf.TensorSpec([1, None, None])])
    def take(state: Any, chunk: tf.Tensor) -> Any:
        done, state = decoder.commit(decoder.step(state, chunk))
        return done.text, decoder.result(state, final=False).text, state

    frames = speech.ragged.flat_values
    seconds = len(frames) // FRAMES_PER_SECOND
    chunks = tf.split(frames[None, : seconds * FRAMES_PER_SECOND], seconds, axis=1)
    harness.print_header("hour", "a chunk of one second (ms)", "largest state (bytes)")
    state = decoder.start(1)
    for hour in range(1, 11):
        times, sizes = [], []
        for second in range(3600):
            begin = time.perf_counter()
            *_, state = take(state, chunks[second % seconds])
            times.append(1e3 * (time.perf_counter() - begin))
            sizes.append(8 * state["beam"].shape[1] + 4 * state["history"].shape[1])
        if hour in (1, 4, 10):
            harness.print_row(hour, float(np.median(times)), f"{max(sizes):,}")


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="has the files that docs/benchmarks.md lists")
    options = parser.parse_args()
    harness.start(options.simd, 1)
    speech = SpeechData(options.folder / "asr_dev.npz")
    model = ctc.LanguageModel.from_file(options.folder / "lm3.arpa.gz")
    guides(options.folder, speech, model)
    stream(speech, model)


if __name__ == "__main__":
    main()
