"""Turns text into classes, with the op that fits the vocabulary's kind."""

import base64
import hashlib
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tf.constants import Constants
from tf_ctc_ops._tf.library import ops
from tf_ctc_ops.numpy._vocabulary import conventions
from tf_ctc_ops.numpy._vocabulary.conventions import TokenRules

# The values of PieceRole in cc/tokenizer/subword_encoder.h.
_PLAIN, _BYTE, _WHOLE = range(3)


class Encoder:
    def __init__(self, rules: TokenRules, spellings: Sequence[bytes]) -> None:
        unknown = rules.unknown_token
        self._attributes: dict[str, Any] = {
            "unknown_id": -1 if unknown is None else rules.tokens.index(unknown),
            "marks_first_word": rules.marks_first_word,
        }
        if rules.kind in conventions.SCORED_KINDS:
            self._op, arrays = ops.tf_ctc_encode_subwords, _subword_arrays(rules, spellings)
            self._attributes |= {
                "fingerprint": hashlib.sha256(pickle.dumps(arrays)).hexdigest(),
                "is_unigram": rules.kind == "unigram",
                "fuses_unknown": rules.fuses_unknown,
                "sums_in_float32": rules.sums_in_float32,
            }
        else:
            self._op, arrays = ops.tf_ctc_encode_text, _sorted_arrays(rules, spellings)
        self._inputs, self._lowercases = Constants(arrays), rules.lowercases

    def __call__(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives all the texts' classes end to end, and their row splits."""
        if self._lowercases:
            texts = tf.strings.lower(texts, "utf-8")
        return self._op(texts, **self._inputs.tensors(), **self._attributes)


def _sorted_arrays(rules: TokenRules, spellings: Sequence[bytes]) -> dict[str, Any]:
    """The op takes the first of equal spellings, so a byte token goes last."""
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
