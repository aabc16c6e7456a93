"""KenLM's binaries; support/kenlm_files/README.md says how the fixtures were made."""

import gzip
import json
import math

import pytest
from arpa_models import load, spoken
from helpers import KENLM_FILES
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import files

RECORD = json.loads((KENLM_FILES / "scores.json").read_text())
SENTENCES, SCORES = RECORD["sentences"], RECORD["log10_scores"]
LETTERS = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz", add_blank=True)
each_binary = pytest.mark.parametrize("name", [name for name in SCORES if name.endswith(".bin")])


@each_binary
def test_scores_are_kenlms(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "CHUNK_BYTES", 37)
    for content in (
        (KENLM_FILES / name).read_bytes(),
        gzip.compress((KENLM_FILES / name).read_bytes()),
    ):
        assert_allclose(
            load(tmp_path, content).score(SENTENCES) / math.log(10), SCORES[name], atol=1e-4
        )


@each_binary
def test_a_truncated_file_is_refused_wherever_it_ends(tmp_path, name):
    content = (KENLM_FILES / name).read_bytes()
    for size in [*range(8, len(content), 41), len(content) - 1]:
        with pytest.raises(ValueError, match=r"model.arpa: the KenLM binary is truncated"):
            load(tmp_path, content[:size])


@pytest.mark.parametrize(
    ("offset", "replacement", "message"),
    [
        (34, b"incomplete", "did not finish"),
        (49, b"4", "not in format 5"),
        (60, b"\x3f\x80\0\0", "little-endian"),
        (88, b"\x0b", "order 11"),
        (96, b"\x09", "not in format 5"),
        (100, b"\0", "does not list its words"),
        (108, b"\xff" * 8, "impossible sizes"),
        (9, b"else", "not a KenLM binary"),
    ],
)
def test_foreign_files(tmp_path, offset, replacement, message):
    content = bytearray((KENLM_FILES / "trie.bin").read_bytes())
    content[offset : offset + len(replacement)] = replacement
    with pytest.raises(ValueError, match=message):
        load(tmp_path, bytes(content))


def test_only_a_trie_can_be_written_as_arpa(tmp_path):
    ctc.LanguageModel.from_file(KENLM_FILES / "trie.bin").to_arpa(tmp_path / "out.arpa")
    again = ctc.LanguageModel.from_file(tmp_path / "out.arpa")
    assert_allclose(again.score(SENTENCES) / math.log(10), SCORES["trie.bin"], atol=1e-4)
    with pytest.raises(ValueError, match="only hashes"):
        ctc.LanguageModel.from_file(KENLM_FILES / "probing.bin").to_arpa(tmp_path / "out.arpa")
    assert [path.name for path in tmp_path.iterdir()] == ["out.arpa"]
    assert ctc.LanguageModel.from_file(tmp_path / "out.arpa").counts == again.counts


def test_kenlms_keys_survive_saving(tmp_path):
    model = ctc.LanguageModel.from_file(KENLM_FILES / "probing.bin")
    logits = spoken(LETTERS, *"the c", {"o": 0, "a": -0.5}, *"t sat")
    decoder = ctc.Decoder(LETTERS, language_model=model)
    assert decoder(logits)[0].text == "the cat sat"
    model.save(tmp_path / "model.ctclm")
    saved = ctc.LanguageModel.from_file(tmp_path / "model.ctclm")
    assert_array_equal(saved.score(SENTENCES), model.score(SENTENCES))
