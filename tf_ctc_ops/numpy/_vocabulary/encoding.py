"""Prepares what cc/tokenizer/encoder.h needs to turn text into classes."""

import base64
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_ctc_ops._base import native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._vocabulary import conventions
from tf_ctc_ops.numpy._vocabulary.conventions import TokenRules

_FOLDINGS = ("none", "lower", "fit")
# The values of PieceRole in cc/tokenizer/subword_encoder.h.
_PLAIN, _BYTE, _WHOLE = range(3)


class Encoder:
    """`arrays` and `options` are also the inputs and the attributes of TensorFlow's ops."""

    def __init__(self, rules: TokenRules, spellings: Sequence[bytes]) -> None:
        self._lowercases, unknown = rules.lowercases, rules.unknown_token
        self.has_scores = rules.kind in conventions.SCORED_KINDS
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
            *self.options.values(),
            *flags.values(),
        )
        self.options |= flags if self.has_scores else {}

    def folding(self, fits: bool) -> str:
        """With `fits`, a text takes the tokens' letter case and Unicode form first."""
        return "lower" if self._lowercases else "fit" if fits else "none"

    def __call__(self, texts: Sequence[str], fits: bool = False) -> list[Array]:
        encoded = native.library().TfCtcPrivateEncode(
            self._handle, native.pack(map(str.encode, texts)), _FOLDINGS.index(self.folding(fits))
        )
        splits = np.frombuffer(encoded, np.int64, len(texts) + 1)
        ids = np.frombuffer(encoded, np.int32, offset=splits.nbytes).copy()
        return [ids[start:end] for start, end in itertools.pairwise(splits.tolist())]


def _sorted_arrays(rules: TokenRules, spellings: Sequence[bytes]) -> dict[str, Any]:
    """The encoder takes the first of equal spellings, so a byte token goes last."""
    ids = [i for i, spelling in enumerate(spellings) if spelling]
    ids = ids[::-1] if rules.last_duplicate_wins else ids
    ids.sort(key=lambda i: (spellings[i], rules.tokens[i].startswith("<0x")))
    return {
        "spellings": np.array([spellings[i] for i in ids], object),
        "piece_ids": np.array(ids, np.int32),
    }


def _subword_arrays(rules: TokenRules, spellings: Sequence[bytes]) -> dict[str, Any]:
    whole = set(rules.whole_tokens or ())
    roles = [
        _BYTE if conventions.is_byte(token) else _WHOLE if token in whole else _PLAIN
        for token in rules.tokens
    ]
    # To SentencePiece, "<unk>" in a text is five characters like any others.
    usable = [
        b"" if conventions.is_unknown(token) and token not in whole else spelling
        for token, spelling in zip(rules.tokens, spellings, strict=True)
    ]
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
