"""The lexicons of Kaldi, MFA and icefall."""

import math

import numpy as np
import pytest

import tf_ctc_ops.numpy as ctc

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PHONES = ctc.Vocabulary(["<eps>", "SIL", "SPN", "B", "P", "IH", "G"])


def said(phones, vocabulary=PHONES):
    ids = [x for phone in phones.split() for x in (vocabulary.tokens.index(phone), 0)]
    return 12 * np.eye(len(vocabulary))[ids]


def decoder_of(folder, content, vocabulary=PHONES, **options):
    (folder / "lexicon.txt").write_text(content)
    return ctc.Decoder(vocabulary, lexicon=folder / "lexicon.txt", **options)


@pytest.mark.parametrize(
    "content",
    [
        "big 1.0\tB IH G\npig 1\tP IH G\n",
        "big 1.0 0.2 1.01 0.99 B IH G\npig 1.0 0.3 0.8 1.2 P IH G\n",
        "big\t0.99\t0.14\t1.0\t1.0\tB IH1 G\npig\tP IH1 G\n<unk>\tspn\n",
        "!SIL SIL #1\n<UNK> SPN #1\nbig B IH G #1\npig P IH G\n",
        "big B_B IH_I G_E\npig P_B IH_I G_E\n",
    ],
    ids=["lexiconp", "lexiconp_silprob", "mfa", "icefall", "positions"],
)
def test_silence_stands_between_words_and_writes_none(tmp_path, content):
    model = ctc.LanguageModel.from_text(["big pig"])
    decoder = decoder_of(tmp_path, content, language_model=model)
    logits = said("SIL B IH G SIL SIL P IH G SIL")
    out, stream, words = decoder(logits), decoder.stream(), []
    assert [x[:3] for x in out.words] == [("big", 2, 7), ("pig", 12, 17)]
    assert out.lm_score == pytest.approx(model.score("big pig"), abs=1e-4)
    assert out.acoustic_score > -0.01
    for frame in logits:
        stream.step(frame[None])
        words += stream.commit().words
    assert [x[:3] for x in words + stream.result().words] == [x[:3] for x in out.words]


def test_probabilities_choose_between_homophones(tmp_path):
    decoder = decoder_of(tmp_path, "big 0.25 P IH G\npig 0.5 P IH G\nbig 1.0 B IH G\n")
    decoder.save(tmp_path / "decoder.ctc")
    out = ctc.Decoder.load(tmp_path / "decoder.ctc")(said("P IH G"))
    assert (out.text, out.score) == ("pig", pytest.approx(math.log(0.5), abs=0.01))


def test_tokens_with_kaldis_positions(tmp_path):
    vocabulary = ctc.Vocabulary(["<eps>", "B_B", "IH_I", "G_E", "AY_S"])
    decoder = decoder_of(tmp_path, "big B IH G\neye AY\n", vocabulary)
    assert decoder(said("B_B IH_I G_E AY_S", vocabulary)).text == "big eye"


@pytest.mark.parametrize(
    ("tokens", "content", "lacking"),
    [
        (["B", "P", "IH1", "G"], "big B IH G\npig P IH G\n", "IH"),
        (list("BGIP|"), "BIG B IH1 G\nPIG P IH1 G\n", "IH1"),
        (list("bgip "), "big b ɪ ɡ\npig p ɪ ɡ\n", "ɡ ɪ"),
    ],
    ids=["stress", "letters", "ipa"],
)
def test_other_phones_are_an_error_that_shows_both_sets(tmp_path, tokens, content, lacking):
    message = f"lacks the phones: {lacking}\nThe lexicon has: .+\nThe vocabulary has: .+"
    with pytest.raises(ValueError, match=message):
        decoder_of(tmp_path, content, ctc.Vocabulary(tokens, add_blank=True))


def test_digits_in_a_spelling_are_no_probabilities(tmp_path):
    vocabulary = ctc.Vocabulary("012|", add_blank=True)
    decoder = decoder_of(tmp_path, "12 1 2 |\n101 1 0 1 |\n", vocabulary)
    assert decoder(said("1 2 | 1 0 1", vocabulary)).text == "12 101"


@pytest.mark.parametrize("from_file", [False, True])
def test_a_phrase_keeps_all_its_words(tmp_path, from_file):
    phones = ctc.Vocabulary(["N", "UW", "Y", "AO", "R", "K", "G", "OW"], add_blank=True)
    lexicon = {"new  york": "N UW Y AO R K", "go": "G OW", "o k": "K"}
    if from_file:
        (tmp_path / "lexicon").write_text("".join(f"{x}\t{y}\n" for x, y in lexicon.items()))
        lexicon = tmp_path / "lexicon"
    model = ctc.LanguageModel.from_text(["new york go"])
    ctc.Decoder(phones, lexicon=lexicon, language_model=model).save(tmp_path / "decoder")
    decoder = ctc.Decoder.load(tmp_path / "decoder")
    out = decoder(9 * np.eye(9)[[1, 2, 3, 4, 5, 6, 0, 0, 7, 8]])
    assert [x[:3] for x in out.words] == [("new", 0, 3), ("york", 3, 6), ("go", 8, 10)]
    assert out.lm_score == pytest.approx(model.score("new york go"), abs=1e-5)
    assert [x[:3] for x in decoder(9 * np.eye(9)[[6]]).words] == [("o", 0, 1), ("k", 0, 1)]
