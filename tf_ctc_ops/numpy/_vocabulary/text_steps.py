"""Expresses the steps of Hugging Face's tokenizers in those of cc/tokenizer/text_steps.h."""

import base64
import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tf_ctc_ops._base import native

Step: TypeAlias = Mapping[str, Any]
"""A normalizer or a pre-tokenizer, as a tokenizer.json has it."""

_GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_PUNCTUATION = r"[!-/:-@\[-`{-~\p{P}]"
_HAN = "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
_HAN += "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
# No character above this has another case, a decomposition or a combining class.
_LAST_CHANGING = 0x2FFFF


def _step(name: str, *arguments: str | bytes | bool | Iterable[str]) -> bytes:
    def as_bytes(value: Any) -> bytes:
        if isinstance(value, (bool, bytes)):
            return value if isinstance(value, bytes) else b"1" * value
        return value.encode() if isinstance(value, str) else native.pack(map(str.encode, value))

    return native.pack(map(as_bytes, (name, *arguments)))


def _unsupported(what: str) -> ValueError:
    return ValueError(
        f"this tokenizer has {what}, which encode does not implement. Make the labels with the "
        "tokenizer itself; decoding and aligning still work."
    )


@functools.cache
def _category_runs() -> list[tuple[str, int, int]]:
    runs, first = [], 0
    for name, run in itertools.groupby(map(unicodedata.category, map(chr, range(sys.maxunicode)))):
        runs.append((name, first, (first := first + len(list(run))) - 1))
    return runs


def _ranges(categories: tuple[str, ...], is_negated: bool) -> str:
    return "".join(
        rf"\U{first:08x}-\U{last:08x}"
        for name, first, last in _category_runs()
        if name.startswith(categories) != is_negated and name != "Cs"
    )


def _alternatives(pattern: str) -> list[str]:
    """Cuts a regular expression at its outer bars, and spells its Unicode categories out."""
    alternatives, depth, in_class = [""], 0, False
    for part in re.findall(r"\\[pP]\{.*?\}|\\.|[*+?}]\?|&&|\[\^?\]?|.", pattern, re.DOTALL):
        if category := re.fullmatch(r"\\[pP]\{([CLMNPSZ][a-z]?)\}|\\[wW]", part):
            names = (category[1],) if category[1] else ("L", "M", "Nd", "Nl", "Pc")
            part = ("{}" if in_class else "[{}]").format(_ranges(names, part[1].isupper()))
        elif re.fullmatch(
            r"\\[pP].*|\[.*|&&" if in_class else r"\\[pPbBAZz].*|[$^]|[*+?}]\?", part
        ):
            raise _unsupported(f"{part} in the regular expression {pattern!r}")
        elif in_class or part.startswith("["):
            in_class = part != "]"
        elif part == "|" and depth == 0:
            alternatives.append("")
            continue
        else:
            depth += (part == "(") - (part == ")")
        alternatives[-1] += part
    return alternatives


def _pattern_of(step: Step) -> str:
    given = step["pattern"]
    return given["Regex"] if "Regex" in given else re.escape(given["String"])


def _mapping(change: Callable[[str], str]) -> bytes:
    changes = {x: y for x in map(chr, range(_LAST_CHANGING)) if (y := change(x)) != x}
    return _step("map", changes.keys(), changes.values())


def _composed_pairs() -> Iterator[list[int]]:
    for character in map(chr, range(_LAST_CHANGING)):
        parts = unicodedata.normalize("NFD", character)
        if len(parts) > 1 and unicodedata.is_normalized("NFC", character):
            # Only Hangul syllables have no listed decomposition.
            listed = [int(x, 16) for x in unicodedata.decomposition(character).split()]
            first = unicodedata.normalize("NFC", parts[:-1])
            yield [*(listed or [ord(first), ord(parts[-1])]), ord(character)]


@functools.cache
def _normal_form(form: str) -> list[bytes]:
    decompose = functools.partial(unicodedata.normalize, "NFKD" if "K" in form else "NFD")
    classes = [(x, y) for x in range(_LAST_CHANGING) if (y := unicodedata.combining(chr(x)))]
    pairs = list(_composed_pairs()) if form.endswith("C") else []
    tables = (np.array(x, np.uint32).tobytes() for x in (classes, pairs))
    return [_mapping(decompose), _step("compose", *tables)]


def replacing(pattern: str, *around: str) -> bytes:
    """The match is kept between any two of the strings."""
    return _step("replace", _alternatives(pattern), around)


def splitting(pattern: str, behaviour: str, inverts: bool = False) -> bytes:
    return _step("split", _alternatives(pattern), behaviour, inverts)


def prefixing(prefix: str, where: str = "always") -> bytes:
    return _step("prefix", prefix, where)


def suffixing(suffix: str) -> bytes:
    return _step("suffix", suffix)


def taking(added: Sequence[Mapping[str, Any]]) -> bytes:
    """Takes added tokens out of a text before any later step can change them."""
    if word := next((x["content"] for x in added if x.get("single_word")), None):
        raise _unsupported(f"the option single_word for {word!r}")
    rows = [[x["id"], bool(x.get("lstrip")), bool(x.get("rstrip"))] for x in added]
    return _step("take", [x["content"] for x in added], np.array(rows, np.int32).tobytes())


def _bert_normalizer(step: Step) -> Iterator[bytes]:
    lowercases, strips = step.get("lowercase", True), step.get("strip_accents")
    if step.get("clean_text", True):
        yield replacing("[\\p{Cc}\\p{Cf}\\p{Co}\ufffd]")
        yield replacing(r"\s", " ")
    if step.get("handle_chinese_chars", True):
        yield replacing(_HAN, " ", " ")
    if lowercases if strips is None else strips:
        yield from [*_normal_form("NFD"), replacing(r"\p{Mn}")]
    if lowercases:
        yield _mapping(str.lower)


def _metaspace(step: Step) -> Iterator[bytes]:
    mark = step.get("replacement", "▁")
    scheme = step.get("prepend_scheme", "always") if step.get("add_prefix_space", True) else "never"
    yield replacing(" ", mark)
    if scheme != "never":
        yield prefixing(mark, "if missing" if scheme == "always" else "if missing at the start")
    if step.get("split", True):
        yield splitting(re.escape(mark), "MergedWithNext")


def _byte_level(step: Step) -> Iterator[bytes]:
    """The tokens' spellings are bytes already, so only the words are left to find."""
    if step.get("add_prefix_space"):
        yield prefixing(" ", "if missing")
    if step.get("use_regex", True):
        yield splitting(_GPT2_WORDS, "Isolated")


def _split(step: Step) -> list[bytes]:
    if not (pattern := _pattern_of(step)):
        return [splitting("(?s).", "Isolated")]
    return [splitting(pattern, step["behavior"], bool(step.get("invert")))]


_STEPS: dict[str, Callable[[Step], Iterable[bytes]]] = {
    **dict.fromkeys(["NFC", "NFD", "NFKC", "NFKD"], lambda x: _normal_form(x["type"])),
    "Lowercase": lambda x: [_mapping(str.lower)],
    # tokenizers has no such step, but wav2vec2's tokenizer takes it.
    "Uppercase": lambda x: [_mapping(str.upper)],
    "StripAccents": lambda x: [replacing(r"\p{M}")],
    "Strip": lambda x: [_step("strip", x["strip_left"], x["strip_right"])],
    "Replace": lambda x: [replacing(_pattern_of(x), x["content"])],
    "Prepend": lambda x: [prefixing(x["prepend"])],
    "Precompiled": lambda x: [
        _step("character map", base64.b64decode(x["precompiled_charsmap"] or ""))
    ],
    "Nmt": lambda x: [
        replacing(r"[\x01-\x08\x0e-\x1f\x7f\x8f\x9f]"),
        replacing(r"[\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd]", " "),
    ],
    "BertNormalizer": _bert_normalizer,
    "Whitespace": lambda x: [splitting(r"\w+|[^\w\s]+", "Removed", True)],
    "WhitespaceSplit": lambda x: [splitting(r"\s", "Removed")],
    "BertPreTokenizer": lambda x: [
        splitting(r"\s", "Removed"),
        splitting(_PUNCTUATION, "Isolated"),
    ],
    "Punctuation": lambda x: [splitting(_PUNCTUATION, x.get("behavior", "Isolated"))],
    "Digits": lambda x: [
        splitting(r"\p{N}", "Isolated" if x["individual_digits"] else "Contiguous")
    ],
    "CharDelimiterSplit": lambda x: [splitting(re.escape(x["delimiter"]), "Removed")],
    "Split": _split,
    "Metaspace": _metaspace,
    "ByteLevel": _byte_level,
}


def translate(steps: Sequence[Step]) -> Iterator[bytes]:
    for step in steps:
        if step["type"] not in _STEPS:
            raise _unsupported(step.get("description") or f"the step {step['type']}")
        try:
            yield from _STEPS[step["type"]](step)
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"the tokenizer's step {step!r:.200} is malformed: {error!r}"
            ) from None


def lacking(description: str) -> Step:
    """A step that makes encode refuse."""
    return {"type": "Unsupported", "description": description}
