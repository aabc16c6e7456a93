"""What a model's words are, where its file does and does not say."""

import pytest

import tf_ctc_ops.numpy as ctc

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PIECES = ctc.Vocabulary(["<unk>", "▁a", "▁the", *"▁abcdefghijklmnopqrstuvwxyz"], -1, add_blank=True)
LETTERS = ctc.Vocabulary("abcdefghijklmnopqrstuvwxyz0123456789 ", add_blank=True)


def unigrams(folder, words):
    lines = [
        "\\data\\",
        f"ngram 1={len(words)}",
        "\\1-grams:",
        *(f"-1 {x}" for x in words),
        "\\end\\",
    ]
    (folder / "model.arpa").write_text("\n".join(lines))
    return ctc.LanguageModel.from_file(folder / "model.arpa")


@pytest.mark.parametrize("unit", ["word", "character", "token"])
def test_the_unit_survives_arpa(tmp_path, unit):
    tokens = ctc.Vocabulary(
        [*PIECES.tokens[:-1], *(f"x{i} y" for i in range(200))], -1, add_blank=True, kind="bpe"
    )
    model = ctc.LanguageModel.from_text(
        ["a b c d e", "e d a"], unit=unit, vocabulary=tokens if unit == "token" else None
    )
    model.to_arpa(tmp_path / "model.arpa")
    again = ctc.LanguageModel.from_file(tmp_path / "model.arpa")
    assert again.score("a b de") == pytest.approx(model.score("a b de"), abs=1e-3)
    assert ctc.Decoder(tokens, language_model=again).lm_unit == unit


@pytest.mark.parametrize(
    ("vocabulary", "words", "unit", "other"),
    [
        (LETTERS, "ketlbo", "character", "word"),
        (LETTERS, "0123456789", "word", "character"),
        (PIECES, "efgh", "token", "character"),
    ],
)
def test_a_small_model_has_its_doubt_named(tmp_path, vocabulary, words, unit, other):
    model = unigrams(tmp_path, words)
    with pytest.warns(UserWarning, match=f"set lm_unit='{unit}' or '{other}'"):
        assert ctc.Decoder(vocabulary, language_model=model).lm_unit == unit
    for told in unit, other:
        assert ctc.Decoder(vocabulary, language_model=model, lm_unit=told).lm_unit == told


def test_nemos_numbers_without_the_lowest(tmp_path):
    model = unigrams(tmp_path, "z{|}~")
    assert ctc.Decoder(PIECES, language_model=model)._search.fit.is_numbered


@pytest.mark.parametrize(
    "start", [b"qARPA 1 2\n\\data\\\n", b"iARPA\n", b"blmt 3 9\n\xff\xfe", b"QblmtI 3\n\x80"]
)
def test_irstlm_is_refused_by_name(tmp_path, start):
    (tmp_path / "model").write_bytes(start)
    with pytest.raises(ValueError, match=r"IRSTLM.*compile-lm"):
        ctc.LanguageModel.from_file(tmp_path / "model")
