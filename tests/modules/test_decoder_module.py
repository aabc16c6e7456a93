"""TensorFlow's Decoder with tensors and in graphs, and its op's errors."""

import importlib
import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from arpa_models import babble, fields_of, ngrams_of, spoken
from helpers import needing, rows_of
from numpy.testing import assert_allclose

import tf_ctc_ops as ctc

LETTERS = ctc.Vocabulary(" acehmnorstx", add_blank=True)


def best_text(decoder, logits, **options):
    return decoder(logits, **options).text[0, 0].numpy().decode()


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64, tf.float16, tf.bfloat16])
def test_without_guidance_it_is_the_plain_search(rng, simd_target, dtype):
    # With a space, several sequences of tokens would spell one text and add up.
    letters = ctc.Vocabulary("acehmnorstx", add_blank=True)
    logits, lengths = tf.cast(babble(rng, letters, 3, 12), dtype), [12, 0, 7]
    (tokens,), scores = ctc.ctc_beam_search_decoder(
        tf.transpose(logits, [1, 0, 2]),
        lengths,
        2000,
        blank_index=0,
        token_threshold=5,
        beam_threshold=10,
    )
    out = ctc.Decoder(letters, beam_width=2000)(logits, lengths)
    assert out.tokens[:, 0].to_list() == rows_of(tokens)
    assert out.text[:, 0].numpy().tolist() == letters.decode(tokens).numpy().tolist()
    assert_allclose(out.score, scores, atol=0.02)


def test_case_folding_of_hotwords_in_a_tensor(tmp_path):
    vocabulary = ctc.Vocabulary("дом ы", add_blank=True)
    decoder = ctc.Decoder(vocabulary, language_model=ngrams_of(["ДОМ"]).load(tmp_path))
    logits = spoken(vocabulary, "д", {"ы": 0, "о": -1}, "м")
    assert best_text(decoder, logits, hotwords=tf.constant(["ДЫМ"])) == "дым"


def test_settings_as_inputs_of_a_graph(tmp_path):
    decoder = ctc.Decoder(LETTERS, language_model=ngrams_of().load(tmp_path))
    logits = spoken(LETTERS, *"the ca", {"t": 0, "x": -7}, *" sat")
    plain = fields_of(decoder(logits))

    @tf.function(
        input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([None]), tf.TensorSpec([])]
    )
    def per_call(hotwords, boosts, weight):
        return decoder(logits, hotwords=hotwords, hotword_boosts=boosts, lm_weight=weight)

    assert per_call(["", "CAX"], [1, 15], 0.5).text[0, 0] == "the cax sat"
    assert fields_of(per_call([], [], decoder.weights["lm_weight"])) == plain


def test_missing_paths_and_empty_input_keep_their_shapes(tmp_path):
    decoder = ctc.Decoder(LETTERS, language_model=ngrams_of().load(tmp_path), top_paths=2)
    logits = np.repeat(spoken(LETTERS, *"cat_"), 3, 0)
    logits[:2, 3, 0] = np.nan
    out = decoder(logits, [4, 3, 0])
    assert out.text[:, 0].numpy().tolist() == [b"cat", b"cat", b""]
    assert np.isnan(out.score[:, 0]).tolist() == [True, False, False]
    assert (out.acoustic_score[2, 0], out.score[2, 1]) == (0, -math.inf)
    assert decoder(logits[:0]).words.shape == (0, 2, None)
    assert decoder(logits[:, :0]).text.shape == (3, 2)


def test_bad_calls():
    decoder, logits = ctc.Decoder(LETTERS), spoken(LETTERS, *"cat")
    with pytest.raises(ValueError, match="12 classes, but the vocabulary has 13"):
        decoder(logits[..., 1:])
    with pytest.raises(ValueError, match="XLA"):
        tf.function(decoder, jit_compile=True)(logits)
    with pytest.raises(tf.errors.InvalidArgumentError, match="more paths"):
        ctc.Decoder(LETTERS, top_paths=17)
    for options, message in [
        ({"lengths": [4]}, "lengths of row 0 is 4"),
        ({"lm_weight": tf.constant(math.nan)}, "lm_weight is nan"),
        ({"hotwords": tf.constant(["cat"]), "hotword_boosts": [1, 2]}, "1 hotwords, but 2 boosts"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            decoder(logits, **options)


def test_a_hotword_that_cannot_be_spelled_is_skipped():
    decoder, logits = ctc.Decoder(LETTERS), spoken(LETTERS, {"c": 0, "m": -1}, *"at")
    assert best_text(decoder, logits, hotwords=tf.constant(["dog", "Mát"])) == "mat"
    with pytest.warns(UserWarning, match="cannot spell 1 of the hotwords"):
        assert best_text(decoder, logits, hotwords=["dog", "Mát"]) == "mat"


def test_lists_and_ragged_tensors(rng):
    decoder, logits, lengths = ctc.Decoder(LETTERS), babble(rng, LETTERS, 3, 20), [20, 0, 7]
    expected, rows = (
        fields_of(decoder(logits, lengths)),
        [x[:n] for x, n in zip(logits, lengths, strict=True)],
    )
    ragged = tf.RaggedTensor.from_tensor(logits, lengths)
    for form in (rows, list(map(tf.constant, rows)), ragged, tf.ragged.constant(rows, tf.float32)):
        assert fields_of(decoder(form)) == expected
    assert fields_of(tf.function(decoder)(ragged)) == expected
    with pytest.raises(ValueError, match="with one C"):
        decoder([rows[0], rows[2][:, 1:]])


def test_hotwords_for_each_row():
    logits = np.repeat(spoken(LETTERS, *"ca", {"t": 0, "x": -3, "r": -3}), 3, 0)
    decoder, rows = ctc.Decoder(LETTERS), [["cax"], [], ["hat", "car"]]
    ragged, expected = tf.ragged.constant(rows), [b"cax", b"cat", b"car"]
    for hotwords in (rows, ragged, ragged.to_tensor("")):
        assert decoder(logits, hotwords=hotwords).text[:, 0].numpy().tolist() == expected
    weak = decoder(logits, hotwords=ragged, hotword_boosts=[[1], [], [1, 6]])
    assert weak.text[:, 0].numpy().tolist() == [b"cat", b"cat", b"car"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="hotwords for 2 rows"):
        decoder(logits, hotwords=rows[:2])
    inputs = [keras.Input((None, len(LETTERS))), keras.Input((None,), dtype="string")]
    model = keras.Model(inputs, ctc.keras.CTCDecoder(LETTERS, 8)(inputs[0], hotwords=inputs[1]))
    assert model([tf.constant(logits), ragged.to_tensor("")])["text"].numpy().tolist() == expected


@pytest.mark.parametrize("framework", [needing("torch"), needing("jax")])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_list_of_another_frameworks_arrays(rng, framework, dtype):
    logits, module = babble(rng, LETTERS, 2, 30).round(), importlib.import_module(framework)
    if framework == "torch":
        given = module.tensor(logits, dtype=getattr(module, dtype), requires_grad=True)
    else:
        given = module.numpy.array(logits, dtype)
    assert ctc.Decoder(LETTERS)(list(given)).to_list() == ctc.numpy.Decoder(LETTERS)(logits)


def test_the_numpy_side_reads_a_tensor(rng):
    decoder, logits = ctc.numpy.Decoder(LETTERS), babble(rng, LETTERS, 2, 30).round()
    assert decoder(tf.constant(logits, tf.bfloat16)) == decoder(logits)
