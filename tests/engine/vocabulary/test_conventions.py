"""Each way of writing tokens, from a bare list, through everything that takes a vocabulary."""

import base64
import json
import re

import numpy as np
import pytest

import tf_ctc_ops.numpy as ctc

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXT = "big pig 山水"
IN_BASE64 = [b"big", b" p", b"ig", b" \xe5\xb1", b"\xb1\xe6\xb0\xb4"]
# Each list spells the text in order.
LISTS = {
    "sentencepiece": ["▁big", "▁p", "ig", "▁山", "水"],
    "wordpiece": ["big", "p", "##ig", "山", "##水"],
    "nemo": ["big", "p", "##ig", "山", "##<0xE6>", "##<0xB0>", "##<0xB4>"],
    "flashlight": ["_big", "_p", "ig", "_山", "水"],
    "@@": ["big", "p@@", "ig", "山@@", "水"],
    "</w>": ["big</w>", "p", "ig</w>", "山", "水</w>"],
    "gpt2": ["big", "Ġp", "ig", "Ġå±", "±æ°´"],
    "icefall": ["▁big", "▁p", "ig", "▁ƌŗŗ", "ƍŖŚ"],
    "base64": [base64.b64encode(x).decode() for x in IN_BASE64],
}
LISTS["icefall"].append("ƎĢő")


def said(vocabulary, ids):
    return 12 * np.eye(len(vocabulary))[[x for c in ids for x in (c, vocabulary.blank_index)]]


@pytest.mark.parametrize("convention", LISTS)
def test_a_bare_list(convention):
    vocabulary = ctc.Vocabulary([*LISTS[convention], "<|en|>", "<blk>"])
    assert (vocabulary.convention, vocabulary.tokens[vocabulary.blank_index]) == (
        convention,
        "<blk>",
    )
    ids = list(range(7 if convention == "nemo" else 5))
    copy = ctc.Vocabulary.from_config(json.loads(json.dumps(vocabulary.get_config())))
    assert vocabulary.encode(TEXT).tolist() == copy.encode(TEXT).tolist() == ids
    assert vocabulary.decode(ids) == copy.decode(ids) == TEXT
    # Without its last token, a text may end inside a character.
    assert vocabulary.decode(ids[:-1]) == copy.decode(ids[:-1])

    logits = said(vocabulary, [len(vocabulary) - 2, *ids])
    models = [
        ctc.LanguageModel.from_text(
            [TEXT] * 3, unit=unit, vocabulary=vocabulary if unit == "token" else None
        )
        for unit in ("word", "character", "token")
    ]
    guides = [{}, {"lexicon": TEXT.split()}, {"hotwords": ["pig"]}, {"pattern": r"\w+ pig .."}]
    for options in guides + [{"language_model": x} for x in models]:
        decoder = ctc.Decoder(vocabulary, **options)
        out, stream, words = decoder(logits), decoder.stream(), []
        assert (out.text, [x.start for x in out.words]) == (TEXT, [2, 4, 8])
        for frame in logits:
            stream.step(frame[None])
            words += stream.commit().words
        assert "".join(x.text for x in words + stream.result().words) == TEXT.replace(" ", "")
    assert [x.start for x in ctc.Aligner(vocabulary)(logits, TEXT).words[:2]] == [2, 4]


@pytest.mark.parametrize("convention", ["flashlight", "@@", "</w>", "gpt2"])
def test_a_lexicon_leads_to_unlikely_tokens(convention):
    vocabulary = ctc.Vocabulary(["<blk>", *LISTS[convention]])
    assert ctc.Decoder(vocabulary, lexicon=["pig"])(said(vocabulary, [2, 0, 0])).text == "pig"


def test_chinese_characters_without_marks_are_not_words():
    vocabulary = ctc.Vocabulary(["<blank>", "go@@", "od", "你", "好"])
    assert vocabulary.encode("good 你好").tolist() == [1, 2, 3, 4]
    assert vocabulary.decode([1, 2, 3, 4]) == "good 你好"


@pytest.mark.parametrize(
    ("tokens", "other"),
    [
        (["a", "b", "Ġ"], "gpt2"),
        (["_a", "b"], "flashlight"),
        (["YmFi", "IGFi"], "base64"),
        (["▁ƌŗŗ", "a"], "icefall"),
    ],
)
def test_a_doubt_names_the_option(tokens, other):
    with pytest.warns(UserWarning, match=f"may have convention='{other}'"):
        guessed = ctc.Vocabulary(tokens, add_blank=True)
    assert ctc.Vocabulary(tokens, add_blank=True, convention=guessed.convention)
    assert ctc.Vocabulary(tokens, add_blank=True, convention=other).convention == other


@pytest.mark.parametrize(
    "tokens",
    [
        [*"abċĠġħ|"],
        ["▁žš", "ča", "▁ā", "šž"],
        ["▁été", "è", "ça"],
        [*"ab_@ ", "@@"],
    ],
    ids=["maltese", "latvian", "french", "symbols"],
)
def test_ordinary_tokens_are_left_as_written(tokens):
    assert ctc.Vocabulary(tokens, add_blank=True).convention in ("plain", "sentencepiece")


@pytest.mark.parametrize(
    "tokens",
    [
        ["<pad>", "a", "<blank>"],
        ["<eps>", "a", "<blk>"],
        ["<s>", "<pad>", "<|blank|>"],
        ["a", "b", "blank"],
        ["YQ==", "Yg==", "PGJsaz4="],
    ],
    ids=str,
)
def test_a_token_named_as_the_blank_is_the_blank(tokens):
    assert ctc.Vocabulary(tokens).blank_index == 2


def test_control_tokens_can_be_labels():
    vocabulary = ctc.Vocabulary(["<blk>", "<|en|>", "a", " "])
    assert vocabulary.encode("<|en|>a").tolist() == [1, 2]


def test_stored_vocabularies_keep_their_meaning():
    tokens = ["<blk>", "<|en|>", "go@@", "od"]
    stored = ctc.Vocabulary(["<blk>", "a"]).get_config() | {"tokens": tokens}
    assert stored["format_version"] == 2
    assert ctc.Vocabulary.from_config(stored).decode([1, 2, 3]) == "<|en|>go@@od"


def test_a_text_that_is_almost_all_unknown_is_no_label():
    vocabulary = ctc.Vocabulary(["<pad>", "<unk>", *"|EHLO"], unknown_token="<unk>")
    assert [list(x) for x in vocabulary.encode(["HELLo", "é"])] == [[4, 3, 5, 5, 1], [1]]
    with pytest.raises(ValueError, match="text 1, almost all of 'Hello' is unknown"):
        vocabulary.encode(["HE", "Hello"])


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("_\na\n|\n \n", "|"),
        ("_\n▁a\n \n", "▁a"),
        ("_\na\n   \n", "a"),
        ("_\na\n\t", "a"),
        ("_\na\n \n", " "),
    ],
)
def test_a_last_line_of_spaces(tmp_path, content, last):
    (tmp_path / "tokens.txt").write_text(content)
    assert ctc.Vocabulary.from_file(tmp_path / "tokens.txt").tokens[-1] == last


@pytest.mark.needs("yaml")
def test_paddleocr_needs_no_options(tmp_path):
    import yaml

    characters = [*"7~=|▁#'\u3000", "null", "\\"]
    config = {"PostProcess": {"name": "CTCLabelDecode", "character_dict": characters}}
    (path := tmp_path / "inference.yml").write_text(yaml.dump(config, allow_unicode=True))
    for source, options in (
        (tmp_path, {}),
        (path, {}),
        (path, {"add_blank": True, "add_space": True}),
    ):
        vocabulary = ctc.Vocabulary.from_file(source, **options)
        assert vocabulary.tokens == ["<blank>", *characters, " "]
        assert vocabulary.decode([1, 4, 5, 11, 2]) == "7|▁ ~"
    path.write_text(yaml.dump(config | {"Global": {"use_space_char": False}}))
    assert ctc.Vocabulary.from_file(path).tokens[1:] == characters
    path.write_text("PostProcess: {name: SARLabelDecode}")
    with pytest.raises(ValueError, match="SARLabelDecode, so this is no CTC"):
        ctc.Vocabulary.from_file(path)


def test_right_to_left_print():
    """The model sees the line from the left, and hesitates between two similar letters."""
    vocabulary = ctc.Vocabulary("בכיתשנ 0123456789", add_blank=True)
    printed = "2024 תנשב תיב"
    logits = said(vocabulary, vocabulary.encode(printed))
    logits[-2, vocabulary.tokens.index("כ")] = 12.5
    model = ctc.LanguageModel.from_text(["בית בשנת", "שנת בית"])
    text = ctc.Decoder(vocabulary, language_model=model)(logits[::-1]).text
    assert re.sub(r"\d+", lambda x: x[0][::-1], text) == "בית בשנת 2024"
    assert ctc.Decoder(vocabulary)(logits[::-1]).text.startswith("כ")


def folder_of(path, **contents):
    for name, content in contents.items():
        (path / f"{name}.json").write_text(json.dumps(content))
    return ctc.Vocabulary.from_file(path)


UNIGRAM = {
    "type": "Unigram",
    "unk_id": 2,
    "vocab": [[x, -1] for x in ["<s>", "<pad>", "<unk>", " ", "a"]],
}


def test_blank_token_id_beats_the_padding(tmp_path):
    config = {"blank_token_id": 0, "pad_token_id": 1, "vocab_size": 5}
    vocabulary = folder_of(
        tmp_path,
        tokenizer={"model": UNIGRAM},
        tokenizer_config={"pad_token": "<pad>"},
        config=config,
    )
    assert (vocabulary.blank_index, vocabulary.encode("a a").tolist()) == (0, [4, 3, 4])
    with pytest.warns(UserWarning, match="class 1, but config.json has pad_token_id=0"):
        folder_of(tmp_path, config={"pad_token_id": 0})


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "the step UnicodeScripts"),
        (
            {"normalizer": {"type": "Replace", "pattern": {"Regex": "^a"}, "content": ""}},
            r"\^ in the regular",
        ),
        (
            {"normalizer": {"type": "Replace", "pattern": {"Regex": "a(?=b)"}, "content": ""}},
            "look-ahead",
        ),
        ({"added_tokens": [{"id": 4, "content": "a", "single_word": True}]}, "single_word"),
    ],
)
def test_a_step_that_we_lack_stops_only_encode(tmp_path, more, cause):
    vocabulary = folder_of(tmp_path, tokenizer={"model": UNIGRAM, **more})
    assert ctc.Decoder(vocabulary)(said(vocabulary, [4, 3, 4])).text == "a a"
    with pytest.raises(ValueError, match=cause):
        vocabulary.encode("a")


def test_a_decoder_that_we_lack_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"decoder .*Reverse.* is not supported"):
        folder_of(tmp_path, tokenizer={"model": UNIGRAM, "decoder": {"type": "Reverse"}})
