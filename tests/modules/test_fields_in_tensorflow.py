"""Patterns and confidences in graphs, SavedModels and Keras, against the NumPy side."""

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
    "pattern",
    [r"\d+", PATTERNS, {"Ol", "00"}, [None, ["0l"], ""]],
    ids=["one expression", "an expression a row", "whole texts", "mixed rows"],
)
def test_both_sides_agree(pattern):
    options = {"pattern": "0l", "calibration": CALIBRATION, "top_paths": 2}
    expected = plain.Decoder(VOCABULARY, **options)(LOGITS, pattern=pattern)
    assert ctc.Decoder(VOCABULARY, **options)(LOGITS, pattern=pattern).to_list() == expected


def test_patterns_as_tensors():
    decoder = ctc.Decoder(VOCABULARY)
    signature = [tf.TensorSpec([None, None, 6]), tf.TensorSpec(None, tf.string)]
    read = tf.function(lambda x, y: decoder(x, pattern=y).text, input_signature=signature)
    assert texts_of(read(LOGITS, PATTERNS)) == TEXTS
    assert texts_of(read(LOGITS, r"\d+")) == 3 * ["01"]
    for pattern, cause in (PATTERNS[:2], "patterns for 2 rows"), (r"(0)\1", "back-reference"):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            read(LOGITS, pattern)


def test_streams_keep_their_patterns_beside_new_hotwords():
    decoder = ctc.Decoder(VOCABULARY, pattern="0l")
    state = decoder.step(decoder.start(3, pattern=PATTERNS), LOGITS[:, :2])
    state = decoder.step(state, LOGITS[:, 2:], hotwords=[["ll"], [], ["11"]], hotword_boosts=0.1)
    assert texts_of(decoder.result(state).text) == TEXTS
    state = decoder.step(decoder.reset(state, [True, False, False]), LOGITS, [4, 0, 0])
    assert texts_of(decoder.result(state).text) == ["0l", *TEXTS[1:]]


def test_a_saved_model(tmp_path):
    decoder = ctc.Decoder(VOCABULARY, pattern="0l").calibrate(LOGITS, TEXTS, pattern=PATTERNS)
    assert (
        decoder.calibration
        == plain.Decoder(VOCABULARY).calibrate(LOGITS, TEXTS, pattern=PATTERNS).calibration
    )
    tf.saved_model.save(decoder, str(tmp_path))
    loaded, logits = tf.saved_model.load(str(tmp_path)), tf.constant(LOGITS)
    served = loaded.signatures["serving_default"](logits=logits, lengths=tf.constant([4] * 3))
    assert texts_of(served["text"]) == 3 * ["0l"]
    np.testing.assert_array_equal(served["confidence"], decoder(LOGITS).confidence)
    assert texts_of(loaded(logits, pattern=tf.constant(PATTERNS)).text) == TEXTS
    state = loaded.step(loaded.start(tf.constant(3), pattern=tf.constant(PATTERNS)), logits)
    assert texts_of(loaded.result(state).text) == TEXTS


def test_the_keras_layer(tmp_path):
    options = {"pattern": ["0l", "11"], "calibration": CALIBRATION}
    layer = ctc.keras.CTCDecoder(VOCABULARY, 16, return_confidence=True, **options)
    logits, patterns = keras.Input((None, 6)), keras.Input((), dtype="string")
    outputs = [layer(logits), layer(logits, pattern=patterns)]
    keras.Model([logits, patterns], outputs).save(tmp_path / "model.keras")
    model = keras.models.load_model(tmp_path / "model.keras")
    own, given = model.predict([tf.constant(LOGITS), tf.constant(PATTERNS)], verbose=0)
    assert (texts_of(own["text"]), texts_of(given["text"])) == (3 * ["0l"], TEXTS)
    expected = ctc.Decoder(VOCABULARY, **options)(LOGITS).confidence[:, 0]
    np.testing.assert_array_equal(own["confidence"], expected)
    with pytest.raises(ValueError, match="need a vocabulary and a beam_width"):
        ctc.keras.CTCDecoder(VOCABULARY, pattern="0")
