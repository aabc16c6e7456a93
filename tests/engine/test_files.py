"""Every reader takes the same paths, archives and encodings, and refuses the same damage."""

import bz2
import concurrent.futures
import gzip
import lzma
import os

import pytest
from arpa_models import ngrams_of, spoken

import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acfét", add_blank=True)
ARPA = ngrams_of(["a café"]).text()
# Each entry is a text, a function that reads it, and the function's right result.
READERS = {
    "tokens": ("<blk>\né\n", lambda path: ctc.Vocabulary.from_file(path).tokens, ["<blk>", "é"]),
    "model": (ARPA, lambda path: ctc.LanguageModel.from_file(path).counts, [5, 3, 2]),
    "lexicon": (
        "café\na\n",
        lambda path: ctc.Decoder(LETTERS, lexicon=path)(spoken(LETTERS, *"caft"))[0].text,
        "café",
    ),
}
SAVED_AS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    **{f"bzip2 -{n}": lambda text, n=n: bz2.compress(text.encode(), n) for n in (1, 5, 9)},
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian, gzip": lambda text: gzip.compress(f"\ufeff{text}".encode("utf-16-be")),
}
pytestmark = pytest.mark.parametrize(("text", "read", "expected"), READERS.values(), ids=READERS)


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms(tmp_path, text, read, expected, form):
    (tmp_path / "input").write_bytes(SAVED_AS[form](text))
    assert read(tmp_path / "input") == expected


def test_a_pipe(tmp_path, text, read, expected):
    os.mkfifo(tmp_path / "pipe")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit((tmp_path / "pipe").write_text, text)
        assert read(tmp_path / "pipe") == expected


@pytest.mark.parametrize("form", ["gzip", "xz", "bzip2 -1"])
@pytest.mark.parametrize("damage", [lambda x: x[:-9], lambda x: x[:14] + bytes(9) + x[23:]])
def test_damaged_archives(tmp_path, text, read, expected, form, damage):
    (tmp_path / "input").write_bytes(damage(SAVED_AS[form](text)))
    with pytest.raises(ValueError, match=r"input.*truncated or damaged"):
        read(tmp_path / "input")


def test_another_encoding(tmp_path, text, read, expected):
    (tmp_path / "input").write_bytes(text.encode("cp1252"))
    line = text.count("\n", 0, text.index("é")) + 1
    with pytest.raises(ValueError, match=f"input, line {line}: .*not UTF-8.*0xe9"):
        read(tmp_path / "input")


def test_a_missing_file(tmp_path, text, read, expected):
    with pytest.raises(FileNotFoundError, match="absent"):
        read(tmp_path / "absent")
