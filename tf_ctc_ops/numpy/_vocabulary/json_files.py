"""Reads the JSON files of Hugging Face, PaddleOCR and pyctcdecode, and plain lists and maps."""

import json
from typing import Any

from tf_ctc_ops._base import files
from tf_ctc_ops.numpy._vocabulary import paddle_files, tokenizer_files
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, in_id_order

_EXPECTED = "expected a list of tokens, or an object that maps each token to its id"


class _Object(dict[str, Any]):
    """A JSON object. `pairs` also has the entries of a key that is listed twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def load(path: str) -> Any:
    try:
        return json.loads(files.read_text(path), object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}: {error}") from None


def strings(items: Any) -> list[str]:
    for item in items if isinstance(items, list) else [[items]]:
        if not isinstance(item, str):
            raise ValueError(f"{_EXPECTED}, but found {item!r:.60}")
    return items


def id_entries(content: Any, language: str | None) -> list[tuple[str, int]]:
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


def read_json(path: str, free_id: int | None, language: str | None) -> TokenList:
    content = load(path)
    fields = content if isinstance(content, dict) and language is None else {}
    if isinstance(fields.get("model"), dict) and "vocab" in fields["model"]:
        return tokenizer_files.from_tokenizer(content)
    if isinstance(fields.get("PostProcess"), dict):
        return paddle_files.from_config(content)
    if isinstance(fields.get("labels"), list):
        # pyctcdecode writes the blank as an empty string, and the word separator as a space.
        tokens = strings(fields["labels"])
        kind = None if fields.get("is_bpe") else "characters"
        return TokenList(tokens, blank_index=tokens.index("") if "" in tokens else None, kind=kind)
    if isinstance(content, list) and language is None:
        return TokenList(strings(content))
    return TokenList(in_id_order(id_entries(content, language), free_id))
