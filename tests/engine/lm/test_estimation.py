"""Estimating, saving, exporting and reloading language models."""

import gzip
import math

import numpy as np
import pytest
from arpa_models import babble, load, ngrams_of
from helpers import KENLM_FILES
from numpy.testing import assert_allclose

import tf_ctc_ops.numpy as ctc

LINES = (KENLM_FILES / "corpus.txt").read_text().splitlines()
TEXTS = [*LINES, *(" ".join(line.split()[::-1]) for line in LINES), "", "zebra"]


def test_it_equals_lmplz(tmp_path):
    expected = ctc.LanguageModel.from_file(KENLM_FILES / "lmplz.arpa")
    packed = tmp_path / "corpus.gz"
    packed.write_bytes(gzip.compress(("\ufeff" + "\r\n".join(LINES)).encode()))
    for source in (KENLM_FILES / "corpus.txt", packed, iter(LINES)):
        model = ctc.LanguageModel.from_text(source, 4, prune=[0, 0, 1])
        assert model.counts == expected.counts
        assert_allclose(model.score(TEXTS), expected.score(TEXTS), atol=1e-4)


def test_unigrams_sum_to_one():
    model, words = ctc.LanguageModel.from_text(LINES, 1), {*" ".join(LINES).split(), "zebra"}
    end = model.score([""])[0]
    assert math.isclose(np.exp(end) + np.exp(model.score(list(words)) - end).sum(), 1, rel_tol=1e-5)


def test_characters_and_tokens_are_cut_as_words_would_be():
    spaced = ctc.LanguageModel.from_text(["a b <space> b", "b a"]).score(["b <space> a"])
    assert_allclose(
        ctc.LanguageModel.from_text(["ab b", "ba"], unit="character").score(["b a"]), spaced
    )
    vocabulary = ctc.Vocabulary(["▁a", "▁b", "b"], add_blank=True)
    of_tokens = ctc.LanguageModel.from_text(["AB b"], unit="token", vocabulary=vocabulary)
    assert_allclose(
        of_tokens.score(["bb"]), ctc.LanguageModel.from_text(["▁a b ▁b"]).score(["▁b b"])
    )


@pytest.mark.parametrize(
    ("method", "name"), [("save", "own"), ("to_arpa", "x.arpa"), ("to_arpa", "x.arpa.gz")]
)
@pytest.mark.parametrize("source", ["lmplz.arpa", "trie.bin", None])
def test_round_trips(tmp_path, method, name, source):
    model = (
        ctc.LanguageModel.from_file(KENLM_FILES / source)
        if source
        else ctc.LanguageModel.from_text(LINES)
    )
    getattr(model, method)(tmp_path / name)
    copy = ctc.LanguageModel.from_file(tmp_path / name)
    assert copy.counts == model.counts
    assert_allclose(copy.score(TEXTS), model.score(TEXTS), atol=1e-4)


def test_a_damaged_saved_model_is_refused(tmp_path):
    ctc.LanguageModel.from_text(LINES).save(tmp_path / "own")
    content = (tmp_path / "own").read_bytes()
    for damaged in (content[:-9], content[:500] + b"\x55" * 8 + content[508:]):
        (tmp_path / "own").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"own.*(damaged|truncated)"):
            ctc.LanguageModel.from_file(tmp_path / "own")


def test_sentence_marks_in_upper_case(tmp_path):
    text = ngrams_of().text()
    upper = text.replace("s>", "S>").replace("<unk>", "<UNK>")
    texts = ["the cat", "the dog"]
    assert_allclose(load(tmp_path, upper).score(texts), load(tmp_path, text).score(texts))


@pytest.mark.parametrize(
    "options", [{"order": 0}, {"order": 11}, {"unit": "token"}, {"unit": "byte"}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ctc.LanguageModel.from_text(LINES, **options)


@pytest.mark.parametrize("name", ["probing.bin", "trie.bin"])
def test_a_kenlm_binary_decodes_as_its_arpa_file(rng, name):
    vocabulary = ctc.Vocabulary(sorted({*"".join(LINES)}), add_blank=True)
    logits = babble(rng, vocabulary, 4, 60)
    binary, arpa = (
        ctc.Decoder(vocabulary, language_model=ctc.LanguageModel.from_file(KENLM_FILES / x))(logits)
        for x in (name, "lmplz.arpa")
    )
    assert [x.text for x in binary] == [x.text for x in arpa]
    assert_allclose([x.score for x in binary], [x.score for x in arpa], atol=1e-4)
