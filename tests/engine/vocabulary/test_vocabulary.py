"""Texts to classes and back, and plain files of tokens."""

import json

import numpy as np
import pytest

import tf_ctc_ops.numpy as ctc

CHARACTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", "a", "b", "é", "語", "😀"]
SENTENCEPIECE = ["<blk>", "<unk>", "▁", "▁the", "▁t", "he", "re", "t", "h", "e", "r", "|"]
WORDPIECE = ["[PAD]", "[UNK]", "play", "##ing", "##s", "a", "##a", "##ab", "##bc", "|"]


@pytest.mark.parametrize(
    ("tokens", "text", "pieces"),
    [
        (CHARACTERS, "aab é語😀", "a a b | é 語 😀"),
        (CHARACTERS, "a <unk>", "a | <unk>"),
        (CHARACTERS, "", ""),
        (["_", " ", "|", "a"], "a|a", "a | a"),
        (SENTENCEPIECE, "there he |", "▁the re ▁ he ▁ |"),
        (["", "▁b", "a"], "a b", "a ▁b"),
        (["", "▁", "a", "<0xC3>", "<0xA9>", "<0x61>"], "aé", "▁ a <0xC3> <0xA9>"),
        (WORDPIECE, "playing plays |", "play ##ing play ##s |"),
        (WORDPIECE, "aabc", "a ##a ##bc"),  # The longest piece would lead nowhere.
    ],
)
def test_round_trip(tokens, text, pieces):
    vocabulary = ctc.Vocabulary(tokens)
    (ids,) = vocabulary.encode([text])
    assert ids.dtype == np.int32
    assert [tokens[i] for i in ids] == pieces.split()
    assert vocabulary.decode([ids.tolist()]) == [text]


def test_white_space_is_one_boundary():
    vocabulary = ctc.Vocabulary(CHARACTERS)
    assert vocabulary.encode(" a \t b\r\n").tolist() == [5, 4, 6]
    assert vocabulary.decode([[4, 1, 5, 4, 0, 4, 6, 6, 4, 2]]) == ["a bb"]


@pytest.mark.parametrize(
    "ids",
    [
        [[5, 6], [], [7]],
        np.array([[5, 6, -1], [-1, -1, -1], [7, 0, 0]]),
    ],
    ids=["lists", "padded"],
)
def test_forms_of_ids(ids):
    assert ctc.Vocabulary(CHARACTERS).decode(ids) == ["ab", "", "é"]


@pytest.mark.parametrize(
    ("tokens", "text", "message"),
    [
        (CHARACTERS, "ab ß", r"text 1, the character 'ß' \(U\+00DF\)"),
        (CHARACTERS, "a|b", r"'\|'"),
        (CHARACTERS, b"a\xff", "(?i)0xff"),
        (["_", "a"], "a a", r"' ' \(U\+0020\)"),
        (SENTENCEPIECE, "the 語", "'語'"),
        (WORDPIECE, "play z", "'z'"),
    ],
)
def test_unknown_characters_are_named(tokens, text, message):
    with pytest.raises(ValueError, match=message):
        ctc.Vocabulary(tokens).encode(["", text])


def test_unknown_token():
    assert ctc.Vocabulary(CHARACTERS, unknown_token="<unk>").encode("aß語").tolist() == [5, 3, 8]
    assert ctc.Vocabulary(WORDPIECE, unknown_token="[UNK]").encode("a 語").tolist() == [5, 1]


@pytest.mark.parametrize("kind", ["longest", "bpe"])
def test_a_kind_that_cannot_separate_the_words_warns(kind):
    tokens = ["<pad>", "|", "a", "b"]
    with pytest.warns(UserWarning, match="words cannot be told apart. Set word_separator"):
        ctc.Vocabulary(tokens, kind=kind)
    assert ctc.Vocabulary(tokens, 0, "|", kind=kind).encode("a b").tolist() == [2, 1, 3]


def test_blank_options():
    assert ctc.Vocabulary("ab", -1, add_blank=True).tokens == ["a", "b", "<blank>"]
    assert ctc.Vocabulary(["a", "_"], -1).blank_index == 1
    for first in ("<unk>", "a"):
        with pytest.warns(UserWarning, match="add_blank=True"):
            ctc.Vocabulary([first, "b"])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tokens": {"a": 0}}, TypeError, "class order"),
        ({"tokens": [0, 1]}, TypeError, "strings"),
        ({"tokens": "_a", "blank_index": 2}, ValueError, "out of range"),
        ({"tokens": "_a", "word_separator": "|"}, ValueError, "word_separator"),
        ({"tokens": "_a", "unknown_token": "?"}, ValueError, "unknown_token"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        ctc.Vocabulary(**arguments)


def test_config_has_a_format_version():
    vocabulary = ctc.Vocabulary(["a", "/", "<unk>"], -1, "/", add_blank=True, unknown_token="<unk>")
    config = json.loads(json.dumps(vocabulary.get_config()))
    assert ctc.Vocabulary.from_config(config).encode("a ?").tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="format 4"):
        ctc.Vocabulary.from_config(config | {"format_version": 4})


FILES = {
    "plain.txt": "<blk>\n \né\n7\n\u2028\n",
    "no_last_newline.txt": "<blk>\n \né\n7\n\u2028",
    "trailing.txt": "<blk> \n \né\t\n7\n\u2028\n\n\n",
    "columns.txt": "<blk> 0\n  1\né 2\n7 3\n\u2028 4\n",
    "shuffled.txt": "7\t3\n\n<blk>\t0\n\u2028\t4\né\t2\n 1\n",
    "map.json": '{"é": 2, "<blk>": 0,\n" ": 1, "7": 3, "\u2028": 4}',
    "list.json": '["<blk>", " ", "é", "7", "\u2028"]\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(tmp_path, name, newline, encoding):
    (tmp_path / name).write_bytes(FILES[name].replace("\n", newline).encode(encoding))
    assert ctc.Vocabulary.from_file(tmp_path / name).tokens == ["<blk>", " ", "é", "7", "\u2028"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("sp.vocab", "<unk>\t0\n▁a\t-2.5\n1\t-1e-3\n"), ("from_one.txt", "<unk> 1\n▁a 2\n1 3\n")],
)
def test_files_without_a_blank(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    vocabulary = ctc.Vocabulary.from_file(tmp_path / name, add_blank=True)
    assert vocabulary.tokens == ["<blank>", "<unk>", "▁a", "1"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "no tokens"),
        ("a.txt", b"_\n\na\n", "line 2 is empty"),
        ("a.txt", b"_ 0\na 2\n", "no token has id 1"),
        ("a.txt", b"_ 0\na 0\n", "both have id 0"),
        ("a.txt", b"_ 0\na 1\nb\n", "line 3 has no id"),
        ("a.txt", b"caf\xe9\n", "not UTF-8"),
        ("a.json", b'{"eng": {"a": 0}, "fra": {"a": 0}}', "language must be"),
        ("a.json", b'{"a": 0', "line 1"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        ctc.Vocabulary.from_file(tmp_path / name)
