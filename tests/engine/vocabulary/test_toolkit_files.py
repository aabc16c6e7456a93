"""The files of other toolkits, read with no options."""

import json
import pickle
import re

import pytest
from helpers import KENLM_FILES

import tf_ctc_ops.numpy as ctc

CORPUS = KENLM_FILES / "corpus.txt"
LINES = [*CORPUS.read_text().splitlines(), "  the   theme ", "naïve 猫"]


def read(folder, name, content, **options):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return ctc.Vocabulary.from_file(folder / name, **options)


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


@pytest.mark.parametrize(
    ("name", "content", "options", "blank", "ids"),
    [
        ("vocab.json", numbered(["a", "b", "|", "[UNK]", "[PAD]"]), {}, 4, [0, 2, 1]),
        (
            "vocab.json",
            {"x": {"a": 0}, "y": numbered(["<pad>", "|", "a", "b"])},
            {"language": "y"},
            0,
            [2, 1, 3],
        ),
        ("alphabet.json", {"labels": [" ", "a", "b", ""], "is_bpe": False}, {}, 3, [1, 0, 2]),
        ("tokens.txt", "<blk> 0\n<unk> 1\n▁a 2\n▁b 3\n#0 4\n#1 5\n", {}, 0, [2, 3]),
        ("tokens.txt", "<blank>\n<unk>\n<space>\na\nb\n<sos/eos>\n", {}, 0, [3, 2, 4]),
        ("dict.txt", "a\nb\n|\n▁\n", {"add_blank": True, "add_space": True}, 0, [1, 5, 2]),
    ],
    ids=["hugging face", "mms", "pyctcdecode", "icefall", "espnet", "paddleocr"],
)
def test_lists_of_tokens(tmp_path, name, content, options, blank, ids):
    vocabulary = read(tmp_path, name, content, **options)
    assert vocabulary.blank_index == blank
    assert vocabulary.encode("a b").tolist() == ids
    assert vocabulary.decode([[blank, *ids]])[0] == "a b"


def test_nemo_leaves_the_unknown_token_out_of_its_list(tmp_path):
    vocabulary = read(tmp_path, "vocab.txt", "##s\ncat\n▁\n##a\n", blank_index=-1, add_blank=True)
    assert (len(vocabulary), vocabulary.blank_index) == (6, 5)
    assert vocabulary.decode([[2, 1, 5, 2]])[0] == "cats cat"


def test_a_model_folder_with_added_tokens(tmp_path):
    for name, content in {
        "vocab.json": numbered(["a", "/", "[UNK]"]),
        "added_tokens.json": {"[PAD]": 3, "<s>": 4},
        "tokenizer_config.json": {"pad_token": "[PAD]", "word_delimiter_token": "/"},
        "config.json": {"vocab_size": 4},
    }.items():
        (tmp_path / name).write_text(json.dumps(content))
    vocabulary = ctc.Vocabulary.from_file(tmp_path)
    assert (len(vocabulary), vocabulary.blank_index, vocabulary.word_separator) == (4, 3, "/")


def test_bpe_follows_the_merges_of_a_tokenizer_json(tmp_path):
    tokens = ["<unk>", "▁", "a", "b", "c", "bc", "▁a", "▁ab", "<pad>"]
    model = {"type": "BPE", "vocab": numbered(tokens), "merges": ["b c", "▁ a", "▁a b"]}
    vocabulary = read(
        tmp_path, "tokenizer.json", {"model": model, "pre_tokenizer": {"type": "Metaspace"}}
    )
    assert vocabulary.blank_index == 8
    assert vocabulary.encode("abc ab").tolist() == [6, 5, 7]


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize("byte_fallback", [False, True])
@pytest.mark.needs("sentencepiece")
def test_encode_equals_sentencepiece(tmp_path, kind, byte_fallback):
    import sentencepiece as peer

    peer.SentencePieceTrainer.train(
        input=CORPUS,
        model_prefix=tmp_path / "pieces",
        model_type=kind,
        byte_fallback=byte_fallback,
        vocab_size=50 + 256 * byte_fallback,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    expected = peer.SentencePieceProcessor(str(tmp_path / "pieces.model")).encode(LINES)
    for suffix in ("model", "vocab"):
        vocabulary = ctc.Vocabulary.from_file(
            tmp_path / f"pieces.{suffix}", -1, add_blank=True, unknown_token="<unk>"
        )
        config = json.loads(json.dumps(vocabulary.get_config()))
        for copy in (
            vocabulary,
            ctc.Vocabulary.from_config(config),
            pickle.loads(pickle.dumps(vocabulary)),
        ):
            assert [ids.tolist() for ids in copy.encode(LINES)] == expected


def test_format_1_keeps_the_rules_that_it_was_stored_with():
    tokens = ["a", "<space>", "b", "[PAD]"]
    config = {
        "format_version": 1,
        "tokens": tokens,
        "blank_index": 0,
        "word_separator": None,
        "unknown_token": None,
    }
    assert ctc.Vocabulary.from_config(config).decode([[0, 2, 1, 2]])[0] == "b<space>b"
    assert ctc.Vocabulary(tokens).decode([[0, 2, 1, 2]])[0] == "ab b"


@pytest.mark.parametrize("counts", [(912, 503, 38), (1, 1, 1), (30, 29, 28)])
def test_a_dictionary_of_fairseq(tmp_path, counts):
    lines = "".join(f"{token} {count}\n" for token, count in zip("|ET", counts, strict=True))
    vocabulary = read(tmp_path, "dict.ltr.txt", lines)
    assert vocabulary.tokens == ["<s>", "<pad>", "</s>", "<unk>", "|", "E", "T"]
    assert (vocabulary.blank_index, vocabulary.decode([6, 5, 1, 4, 5])) == (0, "TE E")


def test_falling_ids_are_no_counts(tmp_path):
    assert read(tmp_path, "tokens.txt", "b 2\na 1\n<blk> 0\n").tokens == ["<blk>", "a", "b"]
    assert len(read(tmp_path, "tokens.txt", "b 2\na 1\n", add_blank=True)) == 3


def test_a_space_encodes_to_the_declared_delimiter(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps(numbered([" ", "a", "|", "[PAD]"])))
    settings = {"word_delimiter_token": "|", "pad_token": "[PAD]"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    vocabulary = ctc.Vocabulary.from_file(tmp_path)
    assert vocabulary.encode("a a").tolist() == [1, 2, 1]
    assert vocabulary.decode([1, 0, 1, 2, 1]) == "a a a"


def test_languages_and_tasks_write_nothing_but_other_names_do():
    tokens = ["<blank>", "<unk>", "<deu>", "<st_eng>", "<0.02>", "<noise>", "▁bis"]
    assert ctc.Vocabulary([*tokens, "<asr>"]).decode([2, 3, 4, 7, 6, 5, 1]) == "bis<noise><unk>"
    assert ctc.Vocabulary(["<blank>", "<td>", "a"]).decode([1, 2]) == "<td>a"


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        (["NORTH", "RAIN", "I", "SUN"], "NORTH RAIN"),
        (["four", "five", "nine"], "four five"),
        (["AA", "NG", "K", "SIL"], "AANG"),
        (["the", "eth", "het", "tee", "t", "h", "e"], "theeth"),
    ],
)
def test_classes_that_are_whole_words(tokens, text):
    assert ctc.Vocabulary(tokens, add_blank=True).decode([1, 2]) == text


@pytest.mark.parametrize(
    "regex", ["(?:mr|mrs)", "(?:mrs|mr)", "m?(mr)?s?r", "(m|mr)(rs)?", "(mr|m)+s?"]
)
def test_a_tokenizers_regex_matches_as_a_backtracking_search_does(tmp_path, rng, regex):
    tokens = ["<pad>", "<unk>", "m", "r", "s", "X"]
    model = {
        "type": "BPE",
        "unk_token": "<unk>",
        "merges": [],
        "vocab": {x: i for i, x in enumerate(tokens)},
    }
    step = {"type": "Replace", "pattern": {"Regex": regex}, "content": "X"}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"normalizer": step, "model": model}))
    vocabulary = ctc.Vocabulary.from_file(tmp_path / "tokenizer.json")
    for text in map("".join, rng.choice(list("mrs"), (200, 7))):
        assert "".join(tokens[x] for x in vocabulary.encode(text)) == re.sub(regex, "X", text)
