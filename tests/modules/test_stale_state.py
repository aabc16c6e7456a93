"""State that outlives what it was made for is refreshed, refused or freed."""

import numpy as np
import pytest
import tensorflow as tf
from arpa_models import fields_of, ngrams_of, spoken
from fork_server import run_after_tensorflow
from helpers import WITH_SUPPORT, run_python

import tf_ctc_ops as ctc

LETTERS = ctc.Vocabulary(" ackt", add_blank=True)
LOGITS = spoken(LETTERS, *"a ", {"k": 0, "c": -1}, *"at")
InvalidArgument = tf.errors.InvalidArgumentError


@pytest.mark.parametrize("tokens", [" xyzw", " kcat"])
def test_a_stream_from_another_vocabulary_of_the_same_size(tokens):
    decoder = ctc.Decoder(LETTERS)
    state = decoder.step(decoder.start(1), LOGITS)
    with pytest.raises(InvalidArgument, match="another vocabulary"):
        ctc.Decoder(ctc.Vocabulary(tokens, add_blank=True)).result(state)


def test_a_stream_from_a_later_release():
    decoder = ctc.Decoder(LETTERS)
    state = decoder.step(decoder.start(1), LOGITS)
    beam = state["beam"].numpy().copy()
    beam.view(np.uint8)[0, 7] = 99
    with pytest.raises(InvalidArgument, match=r"format 99.*upgrade tf_ctc_ops"):
        decoder.result(state | {"beam": beam})


def restore(target, source, folder):
    path = tf.train.Checkpoint(decoder=source).write(folder / "checkpoint")
    tf.train.Checkpoint(decoder=target).read(path).assert_consumed()


def test_restoring_a_model_of_another_letter_case(tmp_path):
    live, saved = (
        ctc.Decoder(LETTERS, language_model=ngrams_of([text]).load(tmp_path))
        for text in ("a kat", "A CAT")
    )
    traced = tf.function(lambda x: live(x))
    assert traced(LOGITS).text[0, 0] == "a kat"
    restore(live, saved, tmp_path)
    assert live(LOGITS).text[0, 0] == "a cat"
    assert fields_of(traced(LOGITS)) == fields_of(saved(LOGITS))


def test_a_traced_graph_follows_new_scores_for_the_same_words(tmp_path):
    live, saved = (
        ctc.Decoder(LETTERS, language_model=ngrams_of(["a cat"], seed=seed).load(tmp_path))
        for seed in (0, 1)
    )
    traced = tf.function(lambda x: live(x))
    before = traced(LOGITS).lm_score
    restore(live, saved, tmp_path)
    assert traced(LOGITS).lm_score == saved(LOGITS).lm_score != before


def test_keras_weights_of_another_letter_case(tmp_path):
    live, saved = (
        ctc.keras.CTCDecoder(LETTERS, 8, language_model=ngrams_of([text]).load(tmp_path))
        for text in ("a kat", "A CAT")
    )
    live = ctc.keras.CTCDecoder.from_config(live.get_config())
    live.set_weights(saved.get_weights())
    assert live(LOGITS)["text"][0] == "a cat"


MEMORY = """
import gc, re, sys, time, tensorflow as tf, tf_ctc_ops as ctc
def megabytes(field="VmRSS"):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
vocabulary, logits = ctc.Vocabulary("01 ", add_blank=True), tf.zeros([1, 2, 4])
"""


def test_a_deleted_model_is_freed_without_another_call(tmp_path):
    words = [f"{i:b}" for i in range(1700)]
    with (tmp_path / "large.arpa").open("w") as file:
        file.write(f"\\data\\\nngram 1={len(words)}\nngram 2={len(words) ** 2}\n\\1-grams:\n")
        file.writelines(f"-3 {word}\n" for word in words)
        file.write("\\2-grams:\n")
        file.writelines(f"-1 {a} {b}\n" for a in words for b in words)
        file.write("\\end\\\n")
    code = """
model = ctc.LanguageModel.from_file(sys.argv[1])
decoder, size = ctc.Decoder(vocabulary, language_model=model), model.nbytes / 2**20
decoder(logits)
before, deadline = megabytes(), time.monotonic() + 30
del decoder, model
gc.collect()
while before - megabytes() < 0.9 * size and time.monotonic() < deadline:
    time.sleep(0.1)
print((before - megabytes()) / size)
"""
    # With oneDNN, which is on for some CPUs, TensorFlow keeps freed tensors in a pool of its own.
    environment = WITH_SUPPORT | {"TF_ENABLE_ONEDNN_OPTS": "0"}
    assert float(run_python(MEMORY + code, tmp_path / "large.arpa", env=environment)) >= 0.9


def test_a_state_of_a_huge_batch_size_is_refused_at_no_cost():
    code = """
decoder = ctc.Decoder(vocabulary)
decoder(logits)
before = megabytes("VmHWM")
try:
    decoder.step(decoder.start(2 * 10**7), logits)
except tf.errors.InvalidArgumentError:
    print(megabytes("VmHWM") - before)
"""
    assert float(run_after_tensorflow(MEMORY + code)) < 50
