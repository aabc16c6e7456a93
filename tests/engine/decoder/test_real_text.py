"""Punctuation, capitals, names, other scripts and pronunciations."""

import unicodedata

import numpy as np
import pytest
from arpa_models import SENTENCES, ngrams_of, spoken

import tf_ctc_ops.numpy as ctc

PRINT = ctc.Vocabulary(" ,.TZacehkmnorstx", add_blank=True)
PHONEMES = ctc.Vocabulary(["<blank>", "|", "R", "OW", "DH", "AH", "B", "T"])
PIECES = ["<unk>", "▁the", "▁c", "▁h", "at", "<blk>"]
SPELLINGS = {"roe": "R OW", "row": "R OW", "the": "DH AH", "boat": "B OW T"}


def text_of(decoder, *frames, **settings):
    return decoder(spoken(decoder.vocabulary, *frames), **settings)[0].text


@pytest.mark.parametrize(
    "sentences",
    [SENTENCES, ["The cat, sat."], ["the cat , sat ."]],
    ids=["absent", "attached", "split"],
)
def test_punctuation_and_capitals_survive_and_their_words_get_help(tmp_path, sentences):
    decoder = ctc.Decoder(PRINT, language_model=ngrams_of(sentences).load(tmp_path))
    frames = *"The c", {"o": 0, "a": -1}, "t", {",": 0, "_": -1}, *" sat."
    assert text_of(decoder, *frames) == "The cat, sat."


@pytest.mark.parametrize("unit", ["character", "word"])
def test_a_line_from_inside_a_sentence_gains_no_capital_and_no_full_stop(unit):
    stop = "." if unit == "character" else " ."
    sentences = [f"The {x} ran to the {y} then{stop}" for x in "acmo" for y in ("cat", "hat")]
    model = ctc.LanguageModel.from_text(sentences * 500, 3, unit=unit)
    decoder = ctc.Decoder(PRINT, language_model=model)
    frames = {"t": 0, "T": -1}, *"he cat then"
    assert text_of(decoder, *frames, {"_": 0, ".": -3}) == "the cat then"
    assert text_of(decoder, *frames, {"_": -0.5, ".": 0}) == "the cat then."


@pytest.mark.parametrize("apostrophe", ["'", "\u2019"])
def test_a_model_adds_no_apostrophe_to_a_word_and_keeps_one_that_was_read(tmp_path, apostrophe):
    vocabulary = ctc.Vocabulary(" acehmnorst" + apostrophe, add_blank=True)
    decoder = ctc.Decoder(vocabulary, language_model=ngrams_of().load(tmp_path))
    for rest in ("", " sat"):
        unlikely, likely = ({"_": 0, apostrophe: logit} for logit in (-0.3, 0.3))
        assert text_of(decoder, *"the cat", unlikely, *rest) == f"the cat{rest}"
        assert text_of(decoder, *"the cat", likely, *rest) == f"the cat{apostrophe}{rest}"


def test_unknown_names_stay_whole_and_apart(tmp_path):
    decoder = ctc.Decoder(PRINT, language_model=ngrams_of().load(tmp_path))
    assert text_of(decoder, *"Zora", {" ": 0, "_": -3}, *"Tex") == "Zora Tex"
    assert text_of(decoder, *"cat", {"_": 0, " ": -4}, *"ex") == "catex"


def test_guides_reach_words_beside_punctuation():
    frames = *"The c", {"o": 0, "a": -2}, *"t."
    assert text_of(ctc.Decoder(PRINT, lexicon=["the", "cat"]), *frames) == "The cat."
    assert text_of(ctc.Decoder(PRINT, hotwords=["CAT"]), *frames) == "The cat."


@pytest.mark.parametrize("space", ["", " "])
def test_words_of_a_script_without_spaces(tmp_path, space):
    vocabulary = ctc.Vocabulary("我在北京经" + space, add_blank=True)
    frames = *"我在北", {"经": 0, "京": -1}
    model = ngrams_of(["我 在 北京"]).load(tmp_path)
    assert text_of(ctc.Decoder(vocabulary, language_model=model), *frames) == "我在北京"
    assert text_of(ctc.Decoder(vocabulary, lexicon=["我", "在", "北京"]), *frames) == "我在北京"


def test_a_hotword_before_a_korean_particle():
    decoder = ctc.Decoder(ctc.Vocabulary("서울을에 ", add_blank=True), hotwords=["서울"])
    assert text_of(decoder, "서", {"을": 0, "울": -2}, "에") == "서울에"


def test_a_negative_boost_suppresses_a_sure_word():
    assert text_of(ctc.Decoder(PRINT, hotwords={"cat": -50}), *"a cat").split()[-1] != "cat"


def test_hotwords_that_change_in_mid_word():
    stream = ctc.Decoder(PRINT).stream()
    stream.step(spoken(PRINT, *"a ca"))
    stream.step(spoken(PRINT, {"t": 0, "x": -3}), hotwords=["cax"])
    assert stream.result().text == "a cax"


def test_hotwords_for_each_row():
    logits = np.repeat(spoken(PRINT, *"ca", {"t": 0, "x": -3, "r": -3}), 3, 0)
    decoder, rows = ctc.Decoder(PRINT), [["cax"], [], ["hat", "car"]]
    assert [x.text for x in decoder(logits, hotwords=rows)] == ["cax", "cat", "car"]
    weak = decoder(logits, hotwords=rows, hotword_boosts=[[1], [], [1, 6]])
    assert [x.text for x in weak] == ["cat", "cat", "car"]
    with pytest.raises(ValueError, match="hotwords for 2 rows"):
        decoder(logits, hotwords=rows[:2])


@pytest.mark.parametrize(
    "line",
    [
        None,
        "{word}\t{spelling} |",
        "{word} {spelling}",
        "{word} 1.0 {spelling}",
        "{word}(2)  {spelling}",
    ],
    ids=["dict", "flashlight", "kaldi", "lexiconp", "cmudict"],
)
@pytest.mark.parametrize("first", ["row", "roe"])
def test_the_model_chooses_between_homophones(tmp_path, line, first):
    lexicon = {word: [spelling.split()] for word, spelling in SPELLINGS.items()}
    if line:
        lexicon = tmp_path / "lexicon.txt"
        lexicon.write_text(
            "\r\n".join(line.format(word=x, spelling=y) for x, y in SPELLINGS.items())
        )
    model = ngrams_of([f"{first} the boat"]).load(tmp_path)
    decoder = ctc.Decoder(PHONEMES, language_model=model, lexicon=lexicon)
    out = decoder(spoken(PHONEMES, "R", "OW", "|", "DH", "AH", "|", "B", "OW", "T"))
    assert (out[0].text, [x.start for x in out[0].words]) == (f"{first} the boat", [0, 3, 6])


def test_one_odd_line_leaves_the_other_spellings_alone(tmp_path):
    (tmp_path / "lexicon").write_text("row R OW\nnew york N UW\nboat B OW T\n")
    with pytest.warns(UserWarning, match="cannot spell 1 of"):
        decoder = ctc.Decoder(PHONEMES, lexicon=tmp_path / "lexicon")
    assert text_of(decoder, "R", "OW", "|", "B", "OW", "T") == "row boat"


def test_a_spelling_that_is_no_list_of_tokens():
    with pytest.raises(ValueError, match="of 'cat' is not a list of tokens"):
        ctc.Decoder(PHONEMES, lexicon={"row": [["R", "OW"]], "cat": [["K", "AE", "T"]]})


@pytest.mark.parametrize("content", ["cat c a t |\nhat h a t |\n", "cat\t7\nhat\t2\n", "cat hat\n"])
def test_spellings_and_counts_do_not_become_words(tmp_path, content):
    (tmp_path / "words").write_text(content)
    assert (
        text_of(ctc.Decoder(PRINT, lexicon=tmp_path / "words"), "c", {" ": 0, "a": -1}, "t")
        == "cat"
    )


@pytest.mark.parametrize(
    "written", [str, lambda token: chr(100 + PIECES.index(token))], ids=["plain", "nemo"]
)
def test_a_model_of_subwords(tmp_path, written):
    vocabulary = ctc.Vocabulary(PIECES, -1)
    model = ngrams_of([" ".join(map(written, ["▁the", "▁c", "at"]))]).load(tmp_path)
    decoder = ctc.Decoder(vocabulary, language_model=model)
    assert decoder.lm_unit == "token"
    assert text_of(decoder, "▁the", {"▁h": 0, "▁c": -0.5}, "at") == "the cat"


def test_a_model_of_words_counts_for_less_over_subwords(tmp_path):
    model = ngrams_of(["the cat", "the hat"]).load(tmp_path)
    pieces, letters = (
        ctc.Decoder(x, language_model=model).weights for x in (ctc.Vocabulary(PIECES, -1), PRINT)
    )
    assert pieces == pytest.approx({name: weight / 2 for name, weight in letters.items()})
    with_a_ligature = ctc.Vocabulary([*PRINT.tokens, "st"])
    assert ctc.Decoder(with_a_ligature, language_model=model).weights == letters


def test_a_model_of_characters_over_subwords():
    model = ctc.LanguageModel.from_text(["the cat"] * 3, 4, unit="character")
    decoder = ctc.Decoder(ctc.Vocabulary(PIECES, -1), language_model=model)
    out = decoder(spoken(decoder.vocabulary, "▁the", {"▁h": 0, "▁c": -0.2}, "at"))
    assert out[0].text == "the cat"
    assert np.isclose(out[0].lm_score, model.score(["the cat"])[0], atol=1e-5)


@pytest.mark.parametrize("tokens_form", ["NFC", "NFD"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["Café", "Việt", "한국", "йод"])
def test_hotwords_and_lexicons_take_the_tokens_form(tokens_form, text_form, word):
    written, given = (
        unicodedata.normalize(tokens_form, word.lower()),
        unicodedata.normalize(text_form, word),
    )
    vocabulary = ctc.Vocabulary(dict.fromkeys(" x" + written).keys(), add_blank=True)
    logits = spoken(vocabulary, *written[:-1], {"x": 0, written[-1]: -1})
    assert ctc.Decoder(vocabulary)(logits[0]).text != written
    assert ctc.Decoder(vocabulary, hotwords=[given])(logits[0]).text == written
    assert ctc.Decoder(vocabulary, lexicon=[given])(logits[0]).text == written
