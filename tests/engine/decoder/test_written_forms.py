"""Hotwords and lexicons that are written for people, and not in the model's spelling."""

import string

import pytest
from arpa_models import spoken

import tf_ctc_ops.numpy as ctc

SPEECH = ctc.Vocabulary(" '" + string.ascii_lowercase, add_blank=True)
PRINT = ctc.Vocabulary(" -" + string.ascii_letters, add_blank=True)


def heard(vocabulary, text, meant=None):
    """Where the two texts differ, the one that was meant is a close second."""
    pairs = zip(text, meant or text, strict=True)
    return spoken(vocabulary, *(x for a, b in pairs for x in ({b: -1.5, a: 0}, "_")))[0]


@pytest.mark.parametrize("change_case", [str.lower, str.upper])
@pytest.mark.parametrize(
    ("hotword", "text", "meant"),
    [
        ("BBC", "on b v c today", "on b b c today"),
        ("BBC News", "on bvc news", "on bbc news"),
        ("Wi-Fi", "the wy fi is", "the wi fi is"),
        ("Wi-Fi", "the wyfi is", "the wifi is"),
        ("José", "ask hose first", "ask jose first"),
        ("Jose\u0301", "ask hose first", "ask jose first"),
        ("U.S.A.", "the u f a is", "the u s a is"),
        ("Yahoo!", "at yehoo", "at yahoo"),
    ],
)
def test_a_hotword_helps_as_it_is_written(hotword, text, meant, change_case):
    vocabulary = ctc.Vocabulary(change_case(" '" + string.ascii_lowercase), add_blank=True)
    text, meant = change_case(text), change_case(meant)
    logits = heard(vocabulary, text, meant)
    assert ctc.Decoder(vocabulary)(logits).text == text
    assert ctc.Decoder(vocabulary)(logits, hotwords=[hotword]).text == meant
    assert ctc.Decoder(vocabulary, hotwords=[hotword])(logits).text == meant


@pytest.mark.parametrize("hotword", ["C++", "MI5", "北京", "--"])
def test_a_hotword_that_cannot_be_spelled_is_skipped(hotword):
    logits, hotwords = heard(SPEECH, "see hose", "see jose"), {hotword: 50, "José": 5}
    with pytest.warns(UserWarning, match="cannot spell 1 of the hotwords"):
        assert ctc.Decoder(SPEECH)(logits, hotwords=hotwords).text == "see jose"
    with pytest.warns(UserWarning, match="cannot spell 1 of the hotwords"):
        assert ctc.Decoder(SPEECH, hotwords=hotwords)(logits).text == "see jose"


def test_a_lexicon_loses_the_accents_and_hyphens_that_the_tokens_lack():
    decoder = ctc.Decoder(SPEECH, lexicon=["José", "Wi-Fi", "has"])
    for meant in "jose has wi fi", "jose has wifi":
        assert decoder(heard(SPEECH, meant.replace("i", "y"), meant)).text == meant


def test_a_lexicon_takes_capitals_and_restores_a_missing_one():
    decoder = ctc.Decoder(PRINT, lexicon=["Leonora", "Leo", "Al"])
    assert decoder(heard(PRINT, "LEONORA")).text == "LEONORA"
    assert decoder(heard(PRINT, "leonora")).text == "Leonora"


def test_only_the_last_word_of_a_line_may_be_broken():
    decoder = ctc.Decoder(PRINT, lexicon=["a", "solution", "sold"])
    assert decoder(heard(PRINT, "a solu-")).text == "a solu-"
    assert "solu-" not in decoder(heard(PRINT, "solu- a")).text
    assert decoder(heard(PRINT, "a solu")).text != "a solu"
