"""Prepares what cc/tokenizer/encoder.h needs to turn text into classes."""

import base64
import itertools
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._vocabulary import special_tokens, text_steps
from tf_ctc_ops.numpy._vocabulary.rules import SCORED_KINDS, TokenRules

_FOLDINGS = ("none", "lower", "fit")
# The values of PieceRole in cc/tokenizer/subword_encoder.h.
_PLAIN, _BYTE, _WHOLE = range(3)
# These are Atom and Method in cc/tokenizer/cutting.h.
_ATOMS = ("between", "bytes", "before", "after")
_METHODS = (None, "listed merges", "look up or merge", "look up", "wordpiece")


class Encoder:
    """`arrays` and `options` are also the inputs and the attributes of TensorFlow's ops."""

    def __init__(self, rules: TokenRules) -> None:
        spellings, steps = rules.encoded_texts(), native.pack(_steps(rules))
        self._lowercases, unknown = rules.lowercases, rules.unknown_token
        self.has_scores = rules.kind in SCORED_KINDS
        self.arrays = (_subword_arrays if self.has_scores else _sorted_arrays)(rules, spellings)
        self.options: dict[str, Any] = {
            "unknown_id": -1 if unknown is None else rules.tokens.index(unknown),
            "marks_first_word": rules.marks_first_word,
        }
        flags = {
            "is_unigram": rules.kind == "unigram",
            "fuses_unknown": rules.fuses_unknown,
            "sums_in_float32": rules.sums_in_float32,
        }
        pieces, *others = self.arrays.values()
        self._handle = native.library().TfCtcPrivateNewEncoder(
            native.pack(pieces),
            native.pack(x.tobytes() for x in others),
            steps,
            *self.options.values(),
            *flags.values(),
        )
        self.options |= flags if self.has_scores else {}
        self.arrays["steps"] = np.frombuffer(steps, np.uint8)

    def folding(self, fits: bool) -> str:
        """With `fits`, a text takes the tokens' letter case and Unicode form first."""
        return "lower" if self._lowercases else "fit" if fits else "none"

    def __call__(self, texts: Sequence[str], fits: bool = False) -> list[Array]:
        """Only labels, which are not fitted, must be mostly known."""
        encoded = native.library().TfCtcPrivateEncode(
            self._handle,
            native.pack(map(str.encode, texts)),
            _FOLDINGS.index(self.folding(fits)),
            not fits,
        )
        splits = np.frombuffer(encoded, np.int64, len(texts) + 1)
        ids = np.frombuffer(encoded, np.int32, offset=splits.nbytes).copy()
        return [ids[start:end] for start, end in itertools.pairwise(splits.tolist())]


def _usual_splitters(rules: TokenRules) -> Iterator[bytes]:
    """How a convention finds words, where no file says."""
    if rules.row.boundary != "between":
        yield from text_steps.translate([{"type": "WhitespaceSplit"}])
        lone = [x for x, text in (rules.respellings or {}).items() if x == text]
        if lone:
            yield text_steps.splitting(f"[{re.escape(''.join(lone))}]", "Isolated")
    elif rules.marks_first_word:
        yield text_steps.prefixing(" ")
    elif rules.row.has_bytes:
        yield from text_steps.translate([{"type": "ByteLevel"}])


def _steps(rules: TokenRules) -> Iterator[bytes]:
    """A Cutting and the TextSteps, or nothing where single spaces are all that is needed."""
    row, declared = rules.row, rules.tokenizer or {}
    merges_bytes = row.has_bytes and rules.kind in SCORED_KINDS
    has_words = rules.convention == "words"
    if not (declared or merges_bytes or has_words or row.boundary == "after"):
        return
    atom = _ATOMS.index("bytes" if merges_bytes else row.boundary)
    method = _METHODS.index("look up" if has_words else declared.get("method"))
    yield struct.pack("<iiI", atom, method, declared.get("longest_word") or 2**32 - 1)
    # A model may have fewer classes than its tokenizer has tokens, or a blank among them.
    ids = {token: i for i, token in enumerate(rules.tokens) if i != rules.blank_index}
    added = [
        x | {"id": ids[x["content"]]}
        for x in declared.get("added_tokens", [])
        if x["content"] in ids
    ]
    yield text_steps.taking([x for x in added if not x.get("normalized")])
    yield from text_steps.translate(declared.get("normalizers", []))
    yield text_steps.taking([x for x in added if x.get("normalized")])
    splitters = declared.get("pre_tokenizers")
    yield from _usual_splitters(rules) if splitters is None else text_steps.translate(splitters)
    # The encoder sees a boundary as a space, as the tokens' spellings have it.
    if row.boundary != "between":
        yield (text_steps.prefixing if row.boundary == "before" else text_steps.suffixing)(" ")
    if rules.word_separator:
        separator = " " * has_words + rules.word_separator
        yield text_steps.replacing(re.escape(separator), " ")
    if row.boundary == "between" and row.mark and not row.has_bytes:
        yield text_steps.replacing(re.escape(row.mark), " ")


def _sorted_arrays(rules: TokenRules, spellings: Sequence[bytes]) -> dict[str, Any]:
    """The encoder takes the first of equal spellings, so a byte token goes last."""
    # A step has taken the added tokens out of the text, in the only form in which they count.
    added = {
        x["content"] for x in (rules.tokenizer or {}).get("added_tokens", []) if x.get("lstrip")
    }
    ids = [i for i, spelling in enumerate(spellings) if spelling and rules.tokens[i] not in added]
    ids = ids[::-1] if rules.last_duplicate_wins else ids
    ids.sort(key=lambda i: (spellings[i], rules.tokens[i].startswith("<0x")))
    return {
        "spellings": np.array([spellings[i] for i in ids], object),
        "piece_ids": np.array(ids, np.int32),
    }


def _subword_arrays(rules: TokenRules, spellings: Sequence[bytes]) -> dict[str, Any]:
    whole = set(rules.whole_tokens or ())
    roles = [
        _BYTE if special_tokens.byte_of(token) else _WHOLE if token in whole else _PLAIN
        for token in rules.tokens
    ]
    # To SentencePiece, "<unk>" in a text is five characters like any others.
    unusable = set(filter(special_tokens.is_unknown, rules.tokens)) - whole
    if not (rules.tokenizer or {}).get("byte_fallback", True):
        unusable.update(filter(special_tokens.byte_of, rules.tokens))
    usable = [b"" if x in unusable else y for x, y in zip(rules.tokens, spellings, strict=True)]
    ids = {token: index for index, token in enumerate(rules.tokens)}
    merges = [[ids[left], ids[right]] for left, right in rules.merges or ()]
    # Without scores, pieces are taken to be listed in the order in which BPE learned them.
    scores = rules.scores or [-index for index in range(len(usable))]
    return {
        "spellings": np.array(usable, object),
        "roles": np.array(roles, np.int32),
        "scores": np.array(scores, np.float64),
        "merges": np.array(merges, np.int32).reshape(-1, 2),
        "character_map": np.frombuffer(base64.b64decode(rules.character_map), np.uint8),
    }
