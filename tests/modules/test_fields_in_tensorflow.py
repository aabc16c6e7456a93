"""Patterns and confidences in graphs, SavedModels and Keras, against the NumPy side."""

import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_ctc_ops as ctc
import tf_ctc_ops.numpy as plain

VOCABULARY = ctc.Vocabulary("01Ol ", add_blank=True)
LOGITS = np.tile(9 * np.eye(6)[[3, 0, 2, 0]] + 8 * np.eye(6)[[1, 0, 4, 0]], (3, 1, 1)).astype("f4")
PATTERNS, TEXTS = ["[A-Za-z]+", "", r"\d+"], ["Ol", "O1", "01"]
CALIBRATION = [0.5, -0.4, -0.6, 0, 0.1, 0.9]


def texts_of(tensor):
    return [x.decode() for x in np.ravel(tensor)]


@pytest.mark.parametrize(
    "given",
    [
        {"pattern": r"\d+"},
        {"pattern": ["Ol", "00", "ll"]},
        {"row_patterns": PATTERNS},
        {"row_patterns": [None, ["0l"], ""]},
    ],
    ids=["one expression", "whole texts", "an expression a row", "mixed rows"],
)
def test_both_sides_agree(given):
    options = {"pattern": "0l", "calibration": CALIBRATION, "top_paths": 2}
    expected = plain.Decoder(VOCABULARY, **options)(LOGITS, **given)
    found = ctc.Decoder(VOCABULARY, **options)(LOGITS, **given).to_list()
    assert found == expected and found[0].span(1, 2) == expected[0].span(1, 2)


def test_patterns_as_tensors():
    decoder = ctc.Decoder(VOCABULARY)
    signature = [tf.TensorSpec([None, None, 6]), tf.TensorSpec(None, tf.string)]
    read, read_rows = (
        tf.function(lambda x, y, key=key: decoder(x, **{key: y}).text).get_concrete_function(
            *signature
        )
        for key in ("pattern", "row_patterns")
    )
    logits = tf.constant(LOGITS)
    assert texts_of(read_rows(logits, tf.constant(PATTERNS))) == TEXTS
    assert texts_of(read(logits, tf.constant(r"\d+"))) == 3 * ["01"]
    assert texts_of(read(logits, tf.constant(["ll", "0l", "O."]))) == 3 * ["0l"]
    for function, pattern, cause in (
        (read_rows, PATTERNS[:2], "patterns for 2 rows"),
        (read_rows, [], "patterns for 0 rows"),
        (read, r"(0)\1", "back-reference"),
        (read, [], "lists no text"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            function(logits, tf.constant(pattern, tf.string))


@pytest.mark.parametrize("hotword", ["\x1dll", "\x1fll", "\x1e"])
def test_no_hotword_passes_for_a_pattern_or_a_rows_end(hotword):
    decoder = ctc.Decoder(VOCABULARY)
    assert texts_of(decoder(LOGITS, hotwords=tf.constant([hotword])).text) == 3 * ["O1"]


def test_eager_results_are_whole_composite_tensors():
    out = ctc.Decoder(VOCABULARY, top_paths=2)(LOGITS)
    again = tf.function(lambda x: x)(out)
    assert out == again and out.words.shape == [3, 2, None]
    assert out.to_list() == again.to_list() == pickle.loads(pickle.dumps(out.to_list()))


def test_streams_keep_their_patterns_beside_new_hotwords():
    decoder = ctc.Decoder(VOCABULARY, pattern="0l")
    state = decoder.step(decoder.start(3, row_patterns=PATTERNS), LOGITS[:, :2])
    state = decoder.step(state, LOGITS[:, 2:], hotwords=[["ll"], [], ["11"]], hotword_boosts=0.1)
    assert texts_of(decoder.result(state).text) == TEXTS
    state = decoder.step(decoder.reset(state, [True, False, False]), LOGITS, [4, 0, 0])
    assert texts_of(decoder.result(state).text) == ["0l", *TEXTS[1:]]


def test_a_saved_model(tmp_path):
    decoder = ctc.Decoder(VOCABULARY, pattern="0l").calibrate(LOGITS, TEXTS, row_patterns=PATTERNS)
    assert (
        decoder.calibration
        == plain.Decoder(VOCABULARY).calibrate(LOGITS, TEXTS, row_patterns=PATTERNS).calibration
    )
    tf.saved_model.save(decoder, str(tmp_path))
    loaded, logits = tf.saved_model.load(str(tmp_path)), tf.constant(LOGITS)
    served = loaded.signatures["serving_default"](logits=logits, lengths=tf.constant([4] * 3))
    assert texts_of(served["text"]) == 3 * ["0l"]
    np.testing.assert_array_equal(served["confidence"], decoder(LOGITS).confidence)
    assert texts_of(loaded(logits, row_patterns=tf.constant(PATTERNS)).text) == TEXTS
    state = loaded.step(loaded.start(tf.constant(3), row_patterns=tf.constant(PATTERNS)), logits)
    assert texts_of(loaded.result(state).text) == TEXTS


def test_the_keras_layer(tmp_path):
    options = {"pattern": ["0l", "11"], "calibration": CALIBRATION}
    layer = ctc.keras.CTCDecoder(VOCABULARY, 16, return_confidence=True, **options)
    logits, patterns = keras.Input((None, 6)), keras.Input((), dtype="string")
    outputs = [layer(logits), layer(logits, row_patterns=patterns)]
    keras.Model([logits, patterns], outputs).save(tmp_path / "model.keras")
    model = keras.models.load_model(tmp_path / "model.keras")
    own, given = model.predict([tf.constant(LOGITS), tf.constant(PATTERNS)], verbose=0)
    assert (texts_of(own["text"]), texts_of(given["text"])) == (3 * ["0l"], TEXTS)
    expected = ctc.Decoder(VOCABULARY, **options)(LOGITS).confidence[:, 0]
    np.testing.assert_array_equal(own["confidence"], expected)
    with pytest.raises(ValueError, match="need a vocabulary and a beam_width"):
        ctc.keras.CTCDecoder(VOCABULARY, pattern="0")
