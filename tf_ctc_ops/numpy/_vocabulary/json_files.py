"""Reads the JSON files of Hugging Face and pyctcdecode, and plain JSON lists and maps."""

import json
import os
from collections.abc import Iterator
from typing import Any

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._vocabulary import conventions
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, in_id_order

_EXPECTED = "expected a list of tokens, or an object that maps each token to its id"


class _Object(dict[str, Any]):
    """A JSON object. `pairs` also has the entries of a key that is listed twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _load(path: str) -> Any:
    try:
        return json.loads(files.read_text(path), object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: {error}") from None


def _strings(items: Any) -> list[str]:
    for item in items if isinstance(items, list) else [[items]]:
        if not isinstance(item, str):
            raise ValueError(f"{_EXPECTED}, but found {item!r:.60}")
    return items


def _id_entries(content: Any, language: str | None) -> list[tuple[str, int]]:
    """The entries of a `vocab.json`. That of MMS has one map for each language."""
    if not isinstance(content, _Object):
        raise ValueError(_EXPECTED)
    if content and all(isinstance(value, _Object) for value in content.values()):
        if language is None and len(content) == 1:
            (language,) = content
        if language is None or language not in content:
            raise ValueError(
                f"it has {len(content)} languages, such as {list(content)[:5]}; language must be "
                f"one of them, not {language!r}"
            )
        content = content[language]
    elif language is not None:
        raise ValueError(f"it is not nested by language, so it has no {language!r}")
    for entry in content.pairs:
        if type(entry[1]) is not int:
            raise ValueError(f"{_EXPECTED} as an integer, but found {entry!r:.60}")
    return content.pairs


def _steps(stage: Any) -> Iterator[dict[str, Any]]:
    """The normalizers or pre-tokenizers of a `tokenizer.json`, which may nest in sequences."""
    if stage:
        yield stage
        for step in stage.get("normalizers") or stage.get("pretokenizers") or []:
            yield from _steps(step)


def _marks_first_word(content: dict[str, Any]) -> bool:
    """It also refuses a subword model whose word boundary is not SentencePiece's."""
    steps = [*_steps(content.get("normalizer")), *_steps(content.get("pre_tokenizer"))]
    types, model = {step["type"] for step in steps}, content["model"]
    has_affix = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
    if "ByteLevel" in types or has_affix:
        raise ValueError("only BPE and unigram tokenizers that start words with ▁ are supported")
    for step in steps:
        if step["type"] == "Metaspace":
            return step.get("prepend_scheme") != "never" and step.get("add_prefix_space", True)
    return "Prepend" in types or not steps


def _from_tokenizer(content: dict[str, Any]) -> TokenList:
    model, added = content["model"], content.get("added_tokens") or []
    is_unigram = isinstance(model["vocab"], list)
    if is_unigram:
        entries = {(token, index) for index, (token, _) in enumerate(model["vocab"])}
    else:
        entries = set(model["vocab"].items())
    tokens = in_id_order(sorted(entries | {(x["content"], x["id"]) for x in added}), None)
    unknown = model.get("unk_token") if model.get("unk_id") is None else tokens[model["unk_id"]]
    listed = TokenList(tokens, unknown_token=unknown if unknown in tokens else None)
    if not is_unigram and "merges" not in model:
        listed.kind = "wordpiece" if model.get("continuing_subword_prefix") == "##" else None
        return listed
    marks_first_word = _marks_first_word(content)
    if not any(token.startswith(conventions.WORD_START) for token in tokens):
        return listed
    listed.kind = "unigram" if is_unigram else "bpe"
    normalizers = {step["type"]: step for step in _steps(content.get("normalizer"))}
    listed.rules = {
        "character_map": normalizers.get("Precompiled", {}).get("precompiled_charsmap") or "",
        "lowercases": "Lowercase" in normalizers,
        "marks_first_word": marks_first_word,
        "whole_tokens": [token["content"] for token in added],
        "fuses_unknown": is_unigram or bool(model.get("fuse_unk")),
        "sums_in_float32": False,
    }
    if is_unigram:
        scores = [float(score) for _, score in model["vocab"]]
        listed.scores = scores + [0.0] * (len(tokens) - len(scores))
    else:
        pairs = (x.split(" ") if isinstance(x, str) else x for x in model["merges"])
        listed.rules["merges"] = [[left, right] for left, right in pairs]
    return listed


def read_json(path: str, free_id: int | None, language: str | None) -> TokenList:
    content = _load(path)
    fields = content if isinstance(content, dict) and language is None else {}
    if isinstance(fields.get("model"), dict) and "vocab" in fields["model"]:
        try:
            return _from_tokenizer(content)
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"this tokenizer is not laid out as expected: {error!r}") from None
    if isinstance(fields.get("labels"), list):
        # pyctcdecode writes the blank as an empty string, and the word separator as a space.
        tokens = _strings(fields["labels"])
        kind = None if fields.get("is_bpe") else "characters"
        return TokenList(tokens, blank_token="" if "" in tokens else None, kind=kind)
    if isinstance(content, list) and language is None:
        return TokenList(_strings(content))
    return TokenList(in_id_order(_id_entries(content, language), free_id))


def read_model_folder(folder: str, language: str | None) -> TokenList:
    """Reads a folder as `transformers` does for a CTC model."""
    has = files.names_in(folder).__contains__

    def load(name: str) -> dict[str, Any]:
        content = _load(os.path.join(folder, name)) if has(name) else {}
        if not isinstance(content, dict):
            raise ValueError(f"its {name} is not a JSON object")
        return content

    settings, model = (
        load("special_tokens_map.json") | load("tokenizer_config.json"),
        load("config.json"),
    )
    if has("vocab.json") and not has("merges.txt"):
        content = load("vocab.json")
        is_nested = any(isinstance(value, dict) for value in content.values())
        entries = _id_entries(
            content, language or (settings.get("target_lang") if is_nested else None)
        )
        added = {x["content"]: int(i) for i, x in settings.get("added_tokens_decoder", {}).items()}
        # A nested file's added tokens are numbered for only one of its languages.
        added = {} if is_nested else load("added_tokens.json") | added
        known = {token for token, _ in entries}
        # The tokenizer adds <s> and </s> whether or not the model has classes for them.
        classes = model.get("vocab_size") or float("inf")
        extra = [(x, index) for x, index in added.items() if x not in known and index < classes]
        listed = TokenList(in_id_order(entries + extra, None))
    elif has("tokenizer.json"):
        listed = read_json(os.path.join(folder, "tokenizer.json"), None, language)
    elif has("alphabet.json"):
        return read_json(os.path.join(folder, "alphabet.json"), None, language)
    else:
        raise ValueError(
            "the folder has neither a vocab.json, a tokenizer.json nor an alphabet.json"
        )

    def token_named(key: str, default: str | None = None) -> str | None:
        value = settings.get(key, default)
        token = value.get("content") if isinstance(value, dict) else value
        return token if token in listed.tokens else None

    pad_id = model.get("pad_token_id", -1)
    by_id = listed.tokens[pad_id] if pad_id in range(len(listed.tokens)) else None
    listed.blank_token = token_named("pad_token") or by_id
    listed.unknown_token = listed.unknown_token or token_named("unk_token")
    if listed.kind is None:
        listed.word_separator = token_named("word_delimiter_token")
    return listed
