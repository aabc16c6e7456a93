"""tf_ctc_ops.numpy gives the bits that TensorFlow's side gives, and they share their objects."""

import copy
import pickle
import unicodedata

import numpy as np
import pytest
import speech
import tensorflow as tf
from arpa_models import SENTENCES, babble, spoken
from numpy.testing import assert_array_equal

import tf_ctc_ops as ctc
import tf_ctc_ops.numpy as plain

LETTERS = plain.Vocabulary(" acehmnorst", add_blank=True)
PIECES = plain.Vocabulary(["▁the", "▁c", "at", "▁", *"acehmnorst"], add_blank=True, kind="bpe")
WORDS = plain.LanguageModel.from_text(SENTENCES)
SEARCHES = {
    "plain": (LETTERS, {}),
    "words": (LETTERS, {"language_model": WORDS, "top_paths": 3, "hotwords": {"a rest": 3.3}}),
    "characters": (
        LETTERS,
        {"language_model": ctc.LanguageModel.from_text(SENTENCES, 4, unit="character")},
    ),
    "tokens": (
        PIECES,
        {
            "language_model": plain.LanguageModel.from_text(
                SENTENCES, unit="token", vocabulary=PIECES
            )
        },
    ),
    "lexicon": (LETTERS, {"lexicon": SENTENCES, "language_model": WORDS, "lm_weight": 0.37}),
    "pronunciations": (LETTERS, {"lexicon": {"Katze": [list("cat")], "ein": [["a"]]}}),
}
each_search = pytest.mark.parametrize(("vocabulary", "options"), SEARCHES.values(), ids=SEARCHES)
each_side = pytest.mark.parametrize("side", [ctc, plain], ids=["tensorflow", "numpy"])


def listed(out):
    return out.to_list() if hasattr(out, "to_list") else out


@each_search
def test_decoders_give_the_same_bits(rng, vocabulary, options):
    logits, lengths = babble(rng, vocabulary, 3, 90), [90, 0, 41]
    ours, theirs = (side.Decoder(vocabulary, **options) for side in (plain, ctc))
    assert (type(ours.vocabulary), type(theirs.vocabulary)) == (plain.Vocabulary, ctc.Vocabulary)
    assert ours(logits, lengths) == theirs(logits, lengths).to_list()
    assert ours(logits[2, :41]) == ours([logits[0], logits[2, :41]])[1] == ours(logits, lengths)[2]
    for settings in (
        {"lm_weight": 0.9, "word_bonus": -0.3},
        {"hotwords": ["cat", "ore"], "hotword_boosts": [9, 2]},
        {"hotwords": [["ore"], [], ["a", "ten"]], "hotword_boosts": 7},
    ):
        assert ours(logits, **settings) == theirs(logits, **settings).to_list()


@each_search
def test_streams_give_the_same_bits_and_pickle(rng, vocabulary, options):
    ours, theirs = (side.Decoder(vocabulary, **options) for side in (plain, ctc))
    stream, state = ours.stream(word_bonus=0.1), theirs.start(1, word_bonus=0.1)
    for number, chunk in enumerate(np.split(babble(rng, vocabulary, 1, 1200), 24, 1)):
        settings = {"hotwords": ["ten"]} if number == 3 else {}
        stream.step(chunk[0], **settings)
        done, state = theirs.commit(theirs.step(state, chunk, **settings), number == 9)
        assert [stream.commit(number == 9)] == done.to_list()
        assert [stream.result(final=False)] == theirs.result(state, final=False).to_list()
        stream = pickle.loads(pickle.dumps(stream)) if number % 5 == 0 else stream
    assert [stream.result(lm_weight=1)] == theirs.result(state, lm_weight=1).to_list()
    assert [stream.result()] == theirs.result(state).to_list()


@each_search
@each_side
def test_files_and_pickles_open_on_either_side(tmp_path, rng, side, vocabulary, options):
    decoder, logits = side.Decoder(vocabulary, **options), babble(rng, vocabulary, 2, 60)
    expected = listed(decoder(logits))
    copies = [pickle.loads(pickle.dumps(decoder)), copy.deepcopy(decoder)]
    for name in ("decoder", "decoder.gz"):
        decoder.save(tmp_path / name)
        copies += [ctc.Decoder.load(tmp_path / name), plain.Decoder.load(tmp_path / name)]
    for other in copies:
        assert listed(other(logits)) == expected
        assert (other.weights, other.lm_unit) == (decoder.weights, decoder.lm_unit)
        assert other.vocabulary.get_config() == vocabulary.get_config()
    copies[-1].save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "decoder").read_bytes()


def test_a_loaded_decoder_is_a_module(tmp_path):
    plain.Decoder(LETTERS, language_model=WORDS, lexicon=SENTENCES).save(tmp_path / "decoder")
    decoder = ctc.Decoder.load(tmp_path / "decoder")
    assert len(decoder.variables) == 2
    tf.saved_model.save(decoder, tmp_path / "saved")
    assert (
        tf.saved_model.load(tmp_path / "saved")(spoken(LETTERS, *"cat")).to_list()[0].tokens[0].text
        == "c"
    )


def test_aligners_and_subtitles_give_the_same_bits():
    rows = [
        speech.speak(x, noise=1)[0]
        for x in ("A CAT SAT _ ON THE MAT", "IT RAN _ QUICKLY AWAY HOME")
    ]
    ours, theirs = plain.Aligner(speech.LETTERS), ctc.Aligner(speech.LETTERS)
    for texts in (["A cat sat. Not here. On the mat!", "It ran home"], [["A cat", "sat on"], []]):
        found, expected = ours(rows, texts), theirs(rows, texts)
        assert found == expected.to_list() == pickle.loads(pickle.dumps(ours))(rows, texts)
        assert found[0] == ours(rows[0], texts[0]) and found[1].extra
        assert plain.to_subtitles(found, 50) == ctc.to_subtitles(expected, 50)
        assert plain.to_subtitles(found[0], 50) == ctc.to_subtitles(expected, 50)[0]
    assert ours(rows[0], "A cat sat. Not here. On the mat!").words[3] == ("Not", None, None, 0)


@pytest.mark.parametrize("vocabulary", [LETTERS, PIECES], ids=["letters", "pieces"])
def test_vocabularies_and_models_give_the_same_bits(vocabulary):
    theirs, texts = (
        ctc.Vocabulary.from_config(vocabulary.get_config()),
        [*SENTENCES, " ", "cat  the"],
    )
    ids = vocabulary.encode(texts)
    assert [row.tolist() for row in ids] == theirs.encode(texts).to_list()
    assert vocabulary.decode(ids) == [
        x.decode() for x in theirs.decode(theirs.encode(texts)).numpy()
    ]
    assert vocabulary.decode(vocabulary.encode("the cat")) == "the cat"
    for options in ({}, {"unit": "character"}, {"unit": "token", "vocabulary": theirs}):
        ours, module = (side.LanguageModel.from_text(SENTENCES, **options) for side in (plain, ctc))
        assert_array_equal(ours.score([*texts, "THE CAT"]), module.score([*texts, "THE CAT"]))
        assert pickle.loads(pickle.dumps(ours)).score("the cat") == module.score("the cat")
    with pytest.raises(ValueError, match="'z'"):
        vocabulary.encode("z")
    with pytest.raises(ValueError, match="no class 99"):
        vocabulary.decode([1, 99])


@pytest.mark.parametrize("tokens_form", ["NFC", "NFD"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["Café", "Việt", "한국", "йод"])
def test_hotwords_in_a_tensor_take_the_tokens_form(tokens_form, text_form, word):
    written, given = (
        unicodedata.normalize(tokens_form, word.lower()),
        unicodedata.normalize(text_form, word),
    )
    vocabulary = ctc.Vocabulary(dict.fromkeys(" x" + written).keys(), add_blank=True)
    logits = spoken(vocabulary, *written[:-1], {"x": 0, written[-1]: -1})
    assert ctc.Decoder(vocabulary)(logits).text[0, 0] != written
    assert ctc.Decoder(vocabulary)(logits, hotwords=tf.constant([given])).text[0, 0] == written


def test_tuning_is_the_same_on_both_sides(rng):
    rows = list(babble(rng, LETTERS, 3, 30))
    ours, theirs = (side.Decoder(LETTERS, language_model=WORDS) for side in (plain, ctc))
    expected = ours.tune(rows, SENTENCES[:3], progress=False)
    assert (
        theirs.tune(tf.ragged.stack(rows), tf.constant(SENTENCES[:3]), progress=False) == expected
    )
