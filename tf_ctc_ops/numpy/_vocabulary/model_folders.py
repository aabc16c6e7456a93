"""Reads a CTC model's folder as `transformers` or PaddleOCR does."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

from tf_ctc_ops._base import arguments, files
from tf_ctc_ops.numpy._vocabulary import (
    conventions,
    json_files,
    paddle_files,
    special_tokens,
    text_steps,
    tokenizer_files,
)
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, in_id_order

_LETTERS, _PHONEMES = "Wav2Vec2CTCTokenizer", "Wav2Vec2PhonemeCTCTokenizer"
# Those two tokenizers append these, in this order, if their vocab.json lacks them.
_DEFAULT_TOKENS = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "pad_token": "<pad>",
}
_CONTROL_TOKENS = "bos_token", "eos_token", "pad_token", "cls_token", "sep_token", "mask_token"
_MOST_CLASSES = 1 << 22


class _Folder:
    def __init__(self, path: str) -> None:
        self._path, self.names = path, files.names_in(path)
        self.model = self.load("config.json")
        self.settings = self.load("special_tokens_map.json") | self.load("tokenizer_config.json")
        self.tokenizer_class = self.settings.get("tokenizer_class") or self.model.get(
            "tokenizer_class"
        )

    def path(self, name: str) -> str:
        return os.path.join(self._path, name)

    def load(self, name: str) -> dict[str, Any]:
        content = json_files.load(self.path(name)) if name in self.names else {}
        if not isinstance(content, dict):
            raise ValueError(f"its {name} is not a JSON object")
        return content

    def token(self, key: str, default: str | None = None) -> Any:
        nested = self.settings.get("model_specific_special_tokens") or {}
        value = (_DEFAULT_TOKENS | nested | self.settings).get(key, default)
        return value.get("content") if isinstance(value, dict) else value

    def added_tokens(self) -> list[dict[str, Any]]:
        plain = {index: {"content": x} for x, index in self.load("added_tokens.json").items()}
        described = {int(i): x for i, x in self.settings.get("added_tokens_decoder", {}).items()}
        return [{**x, "id": index} for index, x in sorted((plain | described).items())]

    def adapter_classes(self, language: str | None) -> int | None:
        """Each MMS adapter has its own output layer."""
        if (adapter := f"adapter.{language}.safetensors") not in self.names:
            return None
        with files.open_file(self.path(adapter)) as file:
            start = b"".join(itertools.islice(file.byte_chunks(), 3))
        header = json.loads(start[8:][: int.from_bytes(start[:8], "little")])
        return min(header["lm_head.weight"]["shape"][0], _MOST_CLASSES)

    def classes(self) -> int | None:
        classes = self.model.get("vocab_size")
        if classes is not None and classes not in range(1, _MOST_CLASSES):
            raise ValueError(
                f"its vocab_size is {classes!r}, and must be from 1 to {_MOST_CLASSES}"
            )
        return classes


def _unnamed(index: int) -> str:
    return f"<unused{index}>"


def _vocab_tokens(folder: _Folder, language: str | None) -> list[str]:
    content = folder.load("vocab.json")
    is_nested = any(isinstance(value, dict) for value in content.values())
    target = folder.settings.get("target_lang") if is_nested else None
    entries = json_files.id_entries(content, language or target)
    # The settings and the configuration are for only one of a nested file's languages.
    is_configured = len(content) == 1 or language in (None, target)
    classes = folder.adapter_classes(language or target) or (is_configured and folder.classes())
    names, ids = {token for token, _ in entries}, {index for _, index in entries}
    added = [(x["content"], x["id"]) for x in folder.added_tokens() if is_configured]
    entries = entries + [(x, index) for x, index in added if x not in names and index not in ids]
    if not classes:
        return in_id_order(entries, None)
    names, ids = {token for token, _ in entries}, {index for _, index in entries}
    appended = [x for x in map(folder.token, _DEFAULT_TOKENS) if x and x not in names]
    by_id = dict(enumerate(appended, max(ids, default=-1) + 1))
    entries += [(by_id.get(i) or _unnamed(i), i) for i in range(classes) if i not in ids]
    _warn_of_lost([x for x, index in entries if index >= classes], classes)
    return in_id_order([(x, index) for x, index in entries if index < classes], None)


def _from_vocab(folder: _Folder, language: str | None) -> TokenList:
    tokens = _vocab_tokens(folder, language)
    listed, has_phonemes = TokenList(tokens), folder.tokenizer_class == _PHONEMES
    delimiter = folder.token("word_delimiter_token", None if has_phonemes else "|")
    listed.word_separator = delimiter if delimiter in tokens else None
    is_own_class = folder.tokenizer_class not in (None, _LETTERS, _PHONEMES, "Wav2Vec2Tokenizer")
    steps = [text_steps.lacking(f"the class {folder.tokenizer_class}")] if is_own_class else []
    respellings, added = {}, []
    if has_phonemes:
        listed.convention = "words"
    elif folder.settings.get("do_lower_case"):
        # transformers keeps such tokens in capitals, and texts in small letters.
        steps.append({"type": "Uppercase"})
        respellings = {x: x.lower() for x in tokens if x != x.lower() and x != delimiter}
    if (between := folder.settings.get("replace_word_delimiter_char", " ")) != " ":
        respellings[delimiter] = between
    if not has_phonemes and (listed.word_separator or conventions.recognise(tokens)[0] == "plain"):
        # transformers makes each longer token an added one, which swallows the spaces beside it.
        longer = [(i, x) for i, x in enumerate(tokens) if len(x) > 1]
        added = [{"id": i, "content": x, "lstrip": True, "rstrip": True} for i, x in longer]
    listed.rules = {
        "respellings": respellings,
        "tokenizer": {"added_tokens": added, "normalizers": steps},
    }
    return listed


def _warn_of_lost(tokens: list[str], classes: int) -> None:
    if lost := [x for x in tokens if not special_tokens.is_special(x)]:
        arguments.warn(
            f"The model's vocab_size is {classes}, so it has no classes for {len(lost)} tokens "
            f"of its tokenizer, such as {lost[:5]}."
        )


def _resize(listed: TokenList, classes: int) -> None:
    _warn_of_lost(listed.tokens[classes:], classes)
    more = range(len(listed.tokens), classes)
    listed.tokens = [*listed.tokens[:classes], *map(_unnamed, more)]
    listed.scores = listed.scores and listed.scores[:classes] + [0.0] * len(more)
    kept = set(listed.tokens)
    if listed.rules.get("merges"):
        listed.rules["merges"] = [x for x in listed.rules["merges"] if kept.issuperset(x)]
    if listed.unknown_token not in kept:
        listed.unknown_token = None


def _gpt2_tokenizer(folder: _Folder) -> dict[str, Any]:
    """What a tokenizer.json would say about a vocab.json and its merges.txt."""
    vocab, lines = (
        folder.load("vocab.json"),
        files.split_lines(files.read_text(folder.path("merges.txt"))),
    )
    if conventions.recognise(list(vocab))[0] != "gpt2":
        raise ValueError("a merges.txt that is not GPT-2's byte-level BPE needs its tokenizer.json")
    return {
        "added_tokens": folder.added_tokens(),
        "pre_tokenizer": {
            "type": "ByteLevel",
            "add_prefix_space": folder.settings.get("add_prefix_space"),
        },
        "model": {
            "vocab": vocab,
            "merges": [x for x in lines if x and not x.startswith("#version")],
        },
    }


def _from_tokenizer(folder: _Folder) -> TokenList:
    has_file = "tokenizer.json" in folder.names
    content = folder.load("tokenizer.json") if has_file else _gpt2_tokenizer(folder)
    listed = tokenizer_files.from_tokenizer(content)
    # Tokens that only the settings name are appended.
    for token in folder.added_tokens():
        if token["id"] == len(listed.tokens) and token["content"] not in listed.tokens:
            _resize(listed, len(listed.tokens) + 1)
            listed.tokens[-1] = token["content"]
            listed.rules["tokenizer"]["added_tokens"].append(token)
    _resize(listed, folder.classes() or len(listed.tokens))
    return listed


def _declared_blanks(folder: _Folder, tokens: list[str]) -> Iterator[int]:
    """The one to trust most comes first."""
    if (declared := folder.model.get("blank_token_id")) is not None:
        if declared not in range(len(tokens)):
            raise ValueError(
                f"its blank_token_id is {declared!r}, but it has {len(tokens)} classes"
            )
        yield declared
        return
    padding = [tokens.index(x) for x in [folder.token("pad_token")] if x in tokens]
    by_id = [x for x in range(len(tokens)) if x == folder.model.get("pad_token_id")]
    yield from padding + by_id if "pad_token" in folder.settings else by_id + padding


def _read_for_transformers(folder: _Folder, language: str | None) -> TokenList:
    has_plain_vocab = "vocab.json" in folder.names and "merges.txt" not in folder.names
    prefers_vocab = folder.tokenizer_class in (None, _LETTERS, _PHONEMES)
    if has_plain_vocab and (prefers_vocab or "tokenizer.json" not in folder.names):
        listed = _from_vocab(folder, language)
    elif language is not None:
        raise ValueError("language is only for a vocab.json that is nested by language")
    else:
        listed = _from_tokenizer(folder)
    tokens = listed.tokens
    blanks = list(dict.fromkeys(_declared_blanks(folder, tokens)))
    if len(blanks) > 1 and "pad_token" in folder.settings:
        arguments.warn(
            f"The blank is the tokenizer's padding, class {blanks[0]}, but config.json has "
            f"pad_token_id={blanks[1]}. If the model was trained with that, set blank_index."
        )
    if blanks and ("pad_token" in folder.settings or folder.model):
        listed.blank_index = blanks[0]
    if listed.unknown_token is None and folder.token("unk_token") in tokens:
        listed.unknown_token = folder.token("unk_token")
    silent = [*map(folder.token, _CONTROL_TOKENS), *listed.rules.get("silent_tokens", [])]
    silent += [x["content"] for x in folder.added_tokens() if x.get("special")]
    listed.rules["silent_tokens"] = sorted({*silent} & {*tokens})
    listed.rules["cleans_up"] = (
        bool(folder.settings.get("clean_up_tokenization_spaces")) and listed.kind != "bpe"
    )
    return listed


def read_model_folder(path: str, language: str | None) -> TokenList:
    folder = _Folder(path)
    if {"vocab.json", "tokenizer.json"} & {*folder.names}:
        try:
            return _read_for_transformers(folder, language)
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"its files are not laid out as expected: {error!r}") from None
    if "alphabet.json" in folder.names:
        return json_files.read_json(folder.path("alphabet.json"), None, language)
    if "inference.yml" in folder.names:
        return paddle_files.read_yaml(folder.path("inference.yml"))
    if classes := folder.load("preprocessor_config.json").get("character_list"):
        return paddle_files.from_classes(json_files.strings(classes))
    raise ValueError(
        "the folder has no vocab.json, tokenizer.json, alphabet.json or inference.yml; give its "
        "file of tokens instead"
    )
