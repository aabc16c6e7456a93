"""Transcribes a stream of any length in constant memory, and ends an utterance at each pause."""

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

import tf_ctc_ops as ctc

SENTENCES = ["the cat sat on a mat", "a rat ran home", "the storm has come"]
FRAMES_PER_CHUNK = 10
FRAMES_OF_A_PAUSE = 15


def listen(vocabulary: ctc.Vocabulary) -> Iterator[tf.Tensor]:
    """Stands in for an acoustic model. It speaks the sentences for ever, with pauses between."""
    blank = vocabulary.blank_index
    for sentence in itertools.cycle(SENTENCES):
        classes = [c for token in vocabulary.encode(sentence).numpy() for c in (token, blank)]
        classes += [blank] * (3 * FRAMES_PER_CHUNK - len(classes) % FRAMES_PER_CHUNK)
        logits = 9 * tf.one_hot([classes], len(vocabulary))
        yield from tf.split(logits, len(classes) // FRAMES_PER_CHUNK, axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, help="stops after this many")
    vocabulary = ctc.Vocabulary(" acehmnorst", add_blank=True)
    decoder = ctc.Decoder(vocabulary, language_model=ctc.LanguageModel.from_text(SENTENCES))

    @tf.function(input_signature=[decoder.state_spec, tf.TensorSpec([1, None, len(vocabulary)])])
    def take(state: Any, chunk: tf.Tensor) -> Any:
        state = decoder.step(state, chunk)
        silence = decoder.result(state, final=False).trailing_blanks
        has_paused = tf.greater_equal(silence, FRAMES_OF_A_PAUSE)
        done, state = decoder.commit(state, force=has_paused)
        return done.words[0, 0], has_paused[0], state

    state, utterance = decoder.start(1), []
    for chunk in itertools.islice(listen(vocabulary), parser.parse_args().chunks):
        words, has_paused, state = take(state, chunk)
        utterance += [word.decode() for word in words.numpy()]
        if has_paused and utterance:
            print(" ".join(utterance))
            utterance = []


if __name__ == "__main__":
    main()
