"""`Transcript.span` gives a part of a text its own frames and confidence."""

import pickle
import re

import numpy as np
import pytest
from arpa_models import spoken

import tf_ctc_ops.numpy as ctc

RECEIPT = ctc.Vocabulary(" .:0125Talot", add_blank=True)


def read(vocabulary, *frames, **options):
    return ctc.Decoder(vocabulary, **options)(spoken(vocabulary, *frames)[0])


def test_whole_words_keep_their_own_figures():
    out = read(RECEIPT, *"Total: 12.50")
    assert out.span(*re.search(r"[\d.]+", out.text).span()) == out.words[1]
    assert out.span(-6, None)[1:] == out.words[1][1:]
    both = out.span(None, None)
    assert both[:3] == ("Total: 12.50", 0, 12)
    assert both.confidence == pytest.approx(out.words[0].confidence * out.words[1].confidence)


def test_a_field_inside_a_word_has_only_its_own_doubt():
    out = read(RECEIPT, "T", {"o": 0, "0": -0.1}, *"tal:12.50")
    label, amount = out.span(0, 6), out.span(6, 11)
    assert (label[:3], amount[:3]) == (("Total:", 0, 6), ("12.50", 6, 11))
    assert label.confidence < 0.7 < 0.95 < amount.confidence
    assert label.confidence * amount.confidence == pytest.approx(out.words[0].confidence)
    assert pickle.loads(pickle.dumps(out)).span(6, 11) == amount


def test_tokens_of_several_characters_and_of_parts_of_one():
    vocabulary = ctc.Vocabulary(["<blk>", "▁12", ".50", "▁", "<0xE2>", "<0x82>", "<0xAC>"])
    out = ctc.Decoder(vocabulary)(9 * np.eye(7)[[3, 1, 2, 4, 5, 6, 0, 2]])
    assert out.text == "12.50€.50"
    assert [out.span(*x)[:3] for x in ((3, 5), (5, 6), (6, 9))] == [
        ("50", 2, 3),
        ("€", 3, 6),
        (".50", 7, 8),
    ]


def test_a_pronounced_word_counts_whole():
    phones = ctc.Vocabulary(["R", "OW"], add_blank=True)
    out = read(phones, "R", "OW", lexicon={"roe": [["R", "OW"]]})
    assert out.span(0, 1) == ("r", *out.words[0][1:])


def test_a_range_without_letters_is_refused():
    with pytest.raises(ValueError, match="has no frames"):
        read(RECEIPT, *"1 2").span(1, 2)
