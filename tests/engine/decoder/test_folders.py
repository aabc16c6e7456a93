"""Decoders from the folders of Hugging Face and pyctcdecode."""

import json
import shutil

import pytest
from arpa_models import spoken
from helpers import SUPPORT

import tf_ctc_ops.numpy as ctc


@pytest.mark.parametrize("has_tokenizer", [True, False])
def test_a_folder_with_a_language_model(tmp_path, has_tokenizer):
    tokens = ["<pad>", "<unk>", "|", *"acehmnorst"]
    (tmp_path / "alphabet.json").write_text(
        json.dumps({"labels": ["", "⁇", " ", *tokens[3:]], "is_bpe": False})
    )
    if has_tokenizer:
        (tmp_path / "vocab.json").write_text(json.dumps({x: i for i, x in enumerate(tokens)}))
    logits = spoken(ctc.Vocabulary(tokens), *"the|c", {"o": 0, "a": -1}, "t")

    def read(**options):
        return ctc.Decoder.from_folder(tmp_path, **options)(logits)[0].text

    assert read() == "the cot"
    (inner := tmp_path / "language_model").mkdir()
    for name in ("attrs.json", "unigrams.txt", ".DS_Store"):
        (inner / name).write_text("{}")
    shutil.copy(SUPPORT / "tiny.arpa", inner)
    assert (read(), read(language_model=None), read(hotwords=["cot"])) == (
        "the cat",
        "the cot",
        "the cot",
    )
    (inner / "other.bin").touch()
    with pytest.raises(ValueError, match=r"one language model.*other.bin.*tiny.arpa"):
        read()
    with pytest.raises(FileNotFoundError, match="absent"):
        ctc.Decoder.from_folder(tmp_path / "absent")
