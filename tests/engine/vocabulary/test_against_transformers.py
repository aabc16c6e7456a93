"""Folders that transformers writes, over a seeded grid of its options, against its own results."""

import json
import pickle
import random

import pytest
from helpers import KENLM_FILES

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy import Vocabulary

pytestmark = pytest.mark.needs("tokenizers", "transformers")

CORPUS = (KENLM_FILES / "corpus.txt").read_text().splitlines()
ODD_WORDS = "Café cafe\u0301 ﬁne ２４ 2024 it's don't (so), well..."
ODD_WORDS += " 山水 Straße ΑΘΗΝΑ vie\u0302\u0323t 한국 a-b ! ."
WORDS = sorted({word for line in CORPUS for word in line.split()})[:40] + ODD_WORDS.split()


def sentences(pick, words, count):
    return [" ".join(pick.choices(words, k=pick.randint(2, 7))) for _ in range(count)]


def compare(folder, tokenizer, texts, **decoding):
    """Only the copy is TensorFlow's when tests/modules runs this, since its ops are slower."""
    vocabulary, compared = Vocabulary.from_file(folder), 0
    copy = pickle.loads(pickle.dumps(ctc.Vocabulary.from_file(folder)))
    for text in texts:
        ids = tokenizer(text, add_special_tokens=False).input_ids
        try:
            ours = vocabulary.encode(text).tolist()
        except ValueError as error:
            assert "almost all" in str(error) and tokenizer.unk_token_id in ids
            continue
        assert ours == ids == copy.encode(text).tolist(), text
        expected = " ".join(tokenizer.decode(ids, **decoding).split())
        assert vocabulary.decode(ids) == expected == copy.decode(ids), text
        compared += 1
    assert compared > len(texts) / 2
    return vocabulary


@pytest.mark.parametrize("seed", range(40))
def test_wav2vec2_folders(tmp_path, seed):
    import transformers

    pick = random.Random(seed)
    lower, delimiter = pick.random() < 0.4, pick.choice("||/ ")
    pad, unk = pick.choice([("<pad>", "<unk>"), ("[PAD]", "[UNK]")])
    letters = [*("ABCHS'." if lower else "abchs'."), *pick.choice([[], ["CH" if lower else "ch"]])]
    tokens = [*letters, delimiter, unk, *pick.choice([[pad], [pad, "<s>", "</s>"], []])]
    pick.shuffle(tokens)
    vocab, language = {x: i for i, x in enumerate(tokens)}, pick.choice([None, "fin"])
    content = {"eng": {"x": 0}, "fin": vocab} if language else vocab
    (tmp_path / "given.json").write_text(json.dumps(content))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(
        tmp_path / "given.json",
        pad_token=pad,
        unk_token=unk,
        word_delimiter_token=delimiter,
        do_lower_case=lower,
        target_lang=language,
        replace_word_delimiter_char=pick.choice("  _"),
        clean_up_tokenization_spaces=pick.random() < 0.3,
    )
    tokenizer.add_tokens(pick.choice([[], ["<noise>"]]))
    classes = pick.choice([len(tokenizer), max(len(vocab), tokenizer.pad_token_id + 1)])
    config = transformers.Wav2Vec2Config(vocab_size=classes, pad_token_id=tokenizer.pad_token_id)
    for saved in tokenizer, config:
        saved.save_pretrained(tmp_path)
    texts = sentences(pick, ["cab", "bach", "a's", "'s", ".", "has", "chz", "Abc"], 20)
    vocabulary = compare(tmp_path, tokenizer, texts, group_tokens=False)
    assert vocabulary.tokens == tokenizer.convert_ids_to_tokens(list(range(classes)))
    assert vocabulary.blank_index == config.pad_token_id


@pytest.mark.parametrize("delimiter", [None, "|"])
def test_phoneme_folders(tmp_path, delimiter):
    import transformers

    phones = ["t", "ʃ", "tʃ", "iː", "i", *filter(None, [delimiter])]
    vocab = {x: i for i, x in enumerate(["<pad>", "<s>", "</s>", "<unk>", *phones])}
    (tmp_path / "vocab.json").write_text(json.dumps(vocab))
    tokenizer = transformers.Wav2Vec2PhonemeCTCTokenizer(
        tmp_path / "vocab.json", word_delimiter_token=delimiter, do_phonemize=False
    )
    tokenizer.save_pretrained(tmp_path)
    texts = sentences(random.Random(0), [*phones, "ti"], 30)
    with pytest.raises(ValueError, match="almost all of 'hello there' is unknown"):
        compare(tmp_path, tokenizer, texts, group_tokens=False).encode("hello there")


def trained_tokenizer(pick):
    from tokenizers import Regex, Tokenizer, decoders, models, trainers
    from tokenizers import normalizers as n
    from tokenizers import pre_tokenizers as p

    style = pick.choice(
        ["unigram", "bpe", "bytes", "suffix", "prefix", "wordpiece", "words", "llama"]
    )
    options = {"special_tokens": ["<pad>", "<unk>"], "vocab_size": 180, "show_progress": False}
    affixes = {
        "suffix": {"end_of_word_suffix": "</w>"},
        "prefix": {"continuing_subword_prefix": "++"},
    }
    model = models.BPE(
        unk_token="<unk>",
        fuse_unk=pick.random() < 0.5,
        ignore_merges=pick.random() < 0.3 and style not in affixes,
        **affixes.get(style, {}),
    )
    trainer = trainers.BpeTrainer(**options, **affixes.get(style, {}))
    behaviour = pick.choice(
        ["isolated", "contiguous", "merged_with_next", "merged_with_previous", "removed"]
    )
    splitters = pick.sample(
        [
            p.Digits(pick.random() < 0.5),
            p.Punctuation(behaviour),
            p.Split(Regex(r"\p{Lu}\p{Ll}?|e+"), behaviour),
        ],
        pick.randint(0, 2),
    )
    changes = [
        n.NFC(),
        n.NFD(),
        n.NFKC(),
        n.NFKD(),
        n.Lowercase(),
        n.StripAccents(),
        n.Strip(),
        n.Nmt(),
    ]
    changes += [
        n.Replace("ß", "ss"),
        n.Replace(Regex(r"\d"), "0"),
        n.BertNormalizer(lowercase=pick.random() < 0.5),
    ]
    normalizers = pick.sample(changes, pick.randint(0, 3))
    by_words = pick.choice([p.Whitespace(), p.WhitespaceSplit(), p.BertPreTokenizer()])
    if style in ("unigram", "bpe"):
        metaspace = {
            "replacement": pick.choice("▁▁_"),
            "prepend_scheme": pick.choice(["always", "first", "never"]),
        }
        splitters.insert(
            pick.randint(0, len(splitters)), p.Metaspace(**metaspace, split=pick.random() < 0.7)
        )
        # With another scheme, it would drop even the spaces inside the first token.
        decoder = decoders.Metaspace(metaspace["replacement"], "never")
    elif style == "bytes":
        splitters.append(
            p.ByteLevel(add_prefix_space=pick.random() < 0.5, use_regex=pick.random() < 0.7)
        )
        trainer = trainers.BpeTrainer(
            **options | {"vocab_size": 330}, initial_alphabet=p.ByteLevel.alphabet()
        )
        decoder = decoders.ByteLevel()
    elif style == "llama":
        normalizers += [n.Prepend("▁"), n.Replace(" ", "▁")]
        decoder = decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", 1)]
        )
    else:
        splitters.append(by_words)
        prefix = "++" if style == "prefix" else "##"
        decoder = {"suffix": decoders.BPEDecoder(), "words": None}.get(
            style, decoders.WordPiece(prefix, pick.random() < 0.5)
        )
    if style == "unigram":
        model, trainer = models.Unigram(), trainers.UnigramTrainer(**options, unk_token="<unk>")
    elif style == "wordpiece":
        model, trainer = (
            models.WordPiece(unk_token="<unk>", max_input_chars_per_word=6),
            trainers.WordPieceTrainer(**options),
        )
    elif style == "words":
        model, trainer = models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer(**options)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.decoder = n.Sequence(normalizers), decoder
    tokenizer.pre_tokenizer = p.Sequence(splitters) if splitters else None
    tokenizer.train_from_iterator(sentences(pick, WORDS[:-3], 200), trainer)
    return tokenizer


@pytest.mark.parametrize("seed", range(80))
def test_folders_with_a_tokenizer_json(tmp_path, seed):
    transformers = pytest.importorskip("transformers", "5")  # It has the first such CTC model.
    pick = random.Random(seed)
    tokenizer = transformers.TokenizersBackend(
        tokenizer_object=trained_tokenizer(pick), pad_token="<pad>", unk_token="<unk>"
    )
    classes = len(tokenizer) + tokenizer.add_tokens(pick.choice([[], ["[laugh]"]]))
    tokenizer.add_special_tokens({"additional_special_tokens": ["<extra_id_0>"]})
    tokenizer.save_pretrained(tmp_path)
    transformers.LasrCTCConfig(vocab_size=classes, pad_token_id=0).save_pretrained(tmp_path)
    vocabulary = compare(tmp_path, tokenizer, sentences(pick, [*WORDS, "[laugh]"], 30))
    assert tokenizer.convert_tokens_to_ids(vocabulary.tokens) == list(range(classes))
    assert vocabulary.blank_index == 0


def test_an_adapter_says_how_many_classes_its_language_has(tmp_path):
    import numpy as np
    from safetensors.numpy import save_file

    languages = {"eng": {"<pad>": 0, "a": 1}, "fin": {"ä": 0, "|": 1, "<pad>": 2, "<unk>": 3}}
    (tmp_path / "vocab.json").write_text(json.dumps(languages))
    (tmp_path / "config.json").write_text('{"vocab_size": 2, "pad_token_id": 0}')
    (tmp_path / "tokenizer_config.json").write_text('{"target_lang": "eng", "pad_token": "<pad>"}')
    assert len(ctc.Vocabulary.from_file(tmp_path, language="fin")) == 4
    save_file({"lm_head.weight": np.zeros((6, 3))}, tmp_path / "adapter.fin.safetensors")
    vocabulary = ctc.Vocabulary.from_file(tmp_path, language="fin")
    assert (vocabulary.tokens[4:], vocabulary.blank_index) == (["<s>", "</s>"], 2)
