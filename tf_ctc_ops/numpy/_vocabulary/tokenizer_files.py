"""Reads the content of a Hugging Face tokenizer.json."""

from collections.abc import Iterator, Sequence
from typing import Any

from tf_ctc_ops.numpy._vocabulary import conventions, special_tokens, text_steps
from tf_ctc_ops.numpy._vocabulary.rules import CLEAN_UP
from tf_ctc_ops.numpy._vocabulary.text_steps import Step
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, in_id_order

_KINDS = {"BPE": "bpe", "Unigram": "unigram", "WordPiece": "wordpiece", "WordLevel": "longest"}
# The tokens' convention does all the work of these decoders.
_PLAIN_DECODERS = {"ByteLevel", "ByteFallback", "Fuse", "Metaspace", "BPEDecoder"}
_DROP_SPACES = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}


def _steps(stage: Any) -> Iterator[Step]:
    if stage and stage["type"] == "Sequence":
        for step in (
            stage.get("normalizers") or stage.get("pretokenizers") or stage.get("decoders", [])
        ):
            yield from _steps(step)
    elif stage:
        yield dict(stage)


def _model_type(model: dict[str, Any]) -> str:
    """Older files leave it out."""
    keys = {"merges": "BPE", "unk_id": "Unigram", "continuing_subword_prefix": "WordPiece"}
    default = "Unigram" if isinstance(model["vocab"], list) else "WordLevel"
    name = model.get("type") or next((keys[x] for x in keys if x in model), default)
    if name not in _KINDS:
        raise ValueError(f"its model is of the type {name}, and only {list(_KINDS)} are supported")
    return name


def _declared_convention(model: dict[str, Any], steps: Sequence[Step]) -> tuple[str, str] | None:
    """Also gives the mark, or "" for the convention's own."""
    prefix, suffix = model.get("continuing_subword_prefix"), model.get("end_of_word_suffix")
    has_bytes = any(step["type"] == "ByteLevel" for step in steps)
    if sum(map(bool, [prefix, suffix, has_bytes])) > 1:
        raise ValueError(
            "it combines ByteLevel, continuing_subword_prefix and end_of_word_suffix, of which "
            "only one at a time is supported"
        )
    if prefix or suffix or has_bytes:
        return "wordpiece" if prefix else "</w>" if suffix else "gpt2", prefix or suffix or ""
    for step in steps:
        replaced = step.get("pattern", {}).get("String"), step.get("content")
        if step["type"] == "Metaspace":
            return "sentencepiece", step.get("replacement", conventions.WORD_START)
        if step["type"] == "CTC":
            return "sentencepiece", step["word_delimiter_token"]
        if step["type"] == "Replace" and replaced.count(" ") == 1 and all(replaced):
            return "sentencepiece", str(replaced[replaced[0] == " "])
    return None


def _decoded(text: str, decoders: Sequence[Step]) -> str:
    """What the decoders make of one token's spelling."""
    for step in decoders:
        if step["type"] == "Replace" and "String" in step["pattern"]:
            text = text.replace(step["pattern"]["String"], step["content"])
        elif step["type"] in ("WordPiece", "CTC"):
            for spaced in CLEAN_UP if step.get("cleanup") else ():
                text = text.replace(spaced, spaced.strip())
    return text


def _check_decoders(decoders: Sequence[Step]) -> None:
    for step in decoders:
        is_known = step["type"] in {*_PLAIN_DECODERS, "WordPiece", "CTC"}
        is_known |= step["type"] == "Strip" and step["content"] == " "
        is_known |= step["type"] == "Replace" and "String" in step["pattern"]
        if not is_known:
            raise ValueError(f"its decoder {step} is not supported")


def _respellings(listed: TokenList, decoders: Sequence[Step], splitters: Sequence[Step]) -> Any:
    row = conventions.CONVENTIONS[listed.convention or "plain"]
    ordinary = [x for x in listed.tokens if not special_tokens.byte_of(x)]
    has_boundary = listed.convention != "plain" or {*conventions.SEPARATORS} & {*ordinary}
    has_words = any(len(x) > 1 and not special_tokens.is_special(x) for x in ordinary)
    if not has_boundary and has_words and any(x["type"] in _DROP_SPACES for x in splitters):
        return {x: " " + x for x in ordinary}  # Nothing marks a word's end, so each token is one.
    mark = listed.rules["mark"] or row.mark
    texts = ((x, row.spell(x, mark).decode(errors="replace")) for x in ordinary)
    return {token: new for token, old in texts if (new := _decoded(old, decoders)) != old}


def _read(content: dict[str, Any]) -> TokenList:
    model, added = content["model"], content.get("added_tokens") or []
    name = _model_type(model)
    if name == "Unigram":
        entries = {(token, index) for index, (token, _) in enumerate(model["vocab"])}
    else:
        entries = set(model["vocab"].items())
    tokens = in_id_order(sorted(entries | {(x["content"], x["id"]) for x in added}), None)
    normalizers, splitters, decoders = (
        list(_steps(content.get(stage))) for stage in ("normalizer", "pre_tokenizer", "decoder")
    )
    _check_decoders(decoders)
    if any(x["type"] == "ByteLevel" for x in normalizers + splitters[:-1]):
        splitters.append(text_steps.lacking("a step after ByteLevel"))
    declared = _declared_convention(model, [*splitters, *decoders, *normalizers])
    convention, mark = declared or (conventions.recognise(tokens)[0], "")
    unknown = model.get("unk_token") if model.get("unk_id") is None else tokens[model["unk_id"]]
    listed = TokenList(
        tokens,
        unknown_token=unknown if unknown in tokens else None,
        kind=_KINDS[name],
        convention=convention,
    )
    if [x for x in tokens if mark in x] == [mark] and convention == "sentencepiece":
        listed.word_separator = mark
    # A file that says nothing about spaces gets its convention's way with them.
    handles_spaces = splitters or _declared_convention({}, normalizers)
    method = {"BPE": "listed merges", "WordPiece": "wordpiece", "WordLevel": "look up"}.get(name)
    if model.get("ignore_merges"):
        method = "look up or merge"
        if convention in ("wordpiece", "</w>"):
            splitters.append(text_steps.lacking("ignore_merges beside a prefix or a suffix"))
    listed.rules = {
        "mark": mark,
        "silent_tokens": [x["content"] for x in added if x.get("special")],
        "fuses_unknown": name == "Unigram" or bool(model.get("fuse_unk")),
        "sums_in_float32": False,
        "tokenizer": {
            "added_tokens": [dict(x) for x in added],
            "normalizers": normalizers,
            "pre_tokenizers": splitters if handles_spaces else None,
            "method": method if splitters or name != "WordLevel" else None,
            "longest_word": model.get("max_input_chars_per_word"),
            "byte_fallback": bool(model.get("byte_fallback")),
        },
    }
    listed.rules["respellings"] = _respellings(listed, decoders, splitters)
    if any(step["type"] == "Prepend" for step in normalizers):
        # That step also makes a word of each added token that is normalised.
        listed.rules["respellings"] |= {
            x["content"]: " " + x["content"] for x in added if x.get("normalized")
        }
    if name == "Unigram":
        scores = [float(score) for _, score in model["vocab"]]
        listed.scores = scores + [0.0] * (len(tokens) - len(scores))
    elif name == "BPE":
        pairs = (x.split(" ") if isinstance(x, str) else x for x in model["merges"])
        listed.rules["merges"] = [[left, right] for left, right in pairs]
    return listed


def from_tokenizer(content: dict[str, Any]) -> TokenList:
    try:
        return _read(content)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"this tokenizer is not laid out as expected: {error!r}") from None
