"""TensorFlow's LanguageModel in graphs and in saved models."""

import keras
import tensorflow as tf
from arpa_models import SENTENCES, ngrams_of, spoken
from helpers import KENLM_FILES
from numpy.testing import assert_array_equal

import tf_ctc_ops as ctc

LETTERS = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz", add_blank=True)


def test_scoring_in_a_graph(tmp_path):
    (tmp_path / "model.arpa").write_text(ngrams_of().text())
    model = ctc.LanguageModel.from_file(tmp_path / "model.arpa")
    texts = [*SENTENCES, "", "mat the dog ran on", "cat cat"]
    assert_array_equal(tf.function(model.score)(tf.constant([texts]))[0], model.score(texts))


def test_kenlms_keys_survive_saved_models_and_keras_files(tmp_path):
    model = ctc.LanguageModel.from_file(KENLM_FILES / "probing.bin")
    logits = spoken(LETTERS, *"the c", {"o": 0, "a": -0.5}, *"t sat")
    decoder = ctc.Decoder(LETTERS, language_model=model)
    assert decoder(logits).text[0, 0] == "the cat sat"
    tf.saved_model.save(decoder, tmp_path / "saved")
    assert tf.saved_model.load(tmp_path / "saved")(logits).score == decoder(logits).score
    frames = keras.Input((None, len(LETTERS)))
    layer = ctc.keras.CTCDecoder(LETTERS, 16, language_model=model)
    keras.Model(frames, layer(frames)).save(tmp_path / "model.keras")
    read = keras.saving.load_model(tmp_path / "model.keras")(logits)
    assert read["score"] == decoder(logits).score[:, 0]
