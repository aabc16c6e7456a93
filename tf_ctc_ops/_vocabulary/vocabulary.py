"""Text to classes and back, inside graphs."""

import collections
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import checks
from tf_ctc_ops._base.checks import TensorLike
from tf_ctc_ops._base.library import ops
from tf_ctc_ops._vocabulary import conventions, token_files

FORMAT_VERSION = 1


def _warn_about_blank(token: str, index: int) -> None:
    special = re.fullmatch(r"<.*>|\[.*\]|blank|pad", token.lower())
    if token.lower() in ("<unk>", "[unk]") or (not special and re.search(r"[^\W_]| |▁", token)):
        warnings.warn(
            f"The blank, class {index}, is the token {token!r}, which can then never be read. Set "
            "blank_index or, if the tokens have no blank, add_blank=True.",
            stacklevel=3,
        )


class Vocabulary:
    """The tokens of a model's classes: characters, SentencePiece (`▁`) or WordPiece (`##`).

    >>> vocabulary = Vocabulary("abc ", add_blank=True)
    >>> vocabulary.encode(["a cab", "b"]).to_list()
    [[1, 4, 3, 1, 2], [2]]
    >>> vocabulary.decode([[1, 4, 2, -1]]).numpy().tolist()
    [b'a b']

    Args:
        tokens: every class in order, the blank included.
        blank_index: negative values count from the end.
        word_separator: the token between words. By default it is `" "` or else `"|"`, if the
            tokens have one and are not subwords.
        add_blank: inserts a blank at `blank_index`, for tokens that have none.
        unknown_token: the token that `encode` gives for a character that it cannot spell,
            instead of an error.
    """

    def __init__(
        self,
        tokens: Iterable[str],
        blank_index: int = 0,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
    ) -> None:
        if isinstance(tokens, (Mapping, set, frozenset)):
            raise TypeError(f"tokens must be in class order, which a {type(tokens).__name__} hides")
        listed = [t.decode() if isinstance(t, bytes) else t for t in tokens]
        if not listed or not all(isinstance(token, str) for token in listed):
            raise TypeError("tokens must be one or more strings")
        size = len(listed) + bool(add_blank)
        self._blank_index = checks.as_blank_index(blank_index, size) % size
        if add_blank:
            listed.insert(self._blank_index, "<blank>")
        self._tokens = tuple(map(str, listed))
        _warn_about_blank(self._tokens[self._blank_index], self._blank_index)
        self._options = {"word_separator": word_separator, "unknown_token": unknown_token}
        self._spelling = conventions.spell(self._tokens, self._blank_index, word_separator)

        spoken = [i for i, piece in enumerate(self._spelling.pieces) if piece]
        counts = collections.Counter(self._tokens[i] for i in spoken)
        if repeated := [token for token, count in counts.items() if count > 1]:
            warnings.warn(
                f"Tokens {repeated[:5]} are listed twice; encode uses the first.", stacklevel=2
            )
        if unknown_token is not None and unknown_token not in counts:
            raise ValueError(
                f"unknown_token {unknown_token!r} is not among the tokens that spell text"
            )
        self._unknown_id = next((i for i in spoken if self._tokens[i] == unknown_token), -1)
        # Of equal spellings the first is used, and a byte token is the last resort.
        self._pieces = np.array(self._spelling.pieces, object)
        spoken.sort(key=lambda i: (self._pieces[i], self._tokens[i].startswith("<0x")))
        self._sorted_ids = np.array(spoken, np.int32)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        blank_index: int = 0,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
    ) -> "Vocabulary":
        """Reads a `.json` list or map, a SentencePiece `.vocab`, or `token [id]` lines."""
        tokens = token_files.read_tokens(path, blank_index if add_blank else None)
        return cls(
            tokens, blank_index, word_separator, add_blank=add_blank, unknown_token=unknown_token
        )

    @property
    def tokens(self) -> list[str]:
        return list(self._tokens)

    @property
    def blank_index(self) -> int:
        """Never negative."""
        return self._blank_index

    @property
    def word_separator(self) -> str | None:
        return self._spelling.word_separator

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self)} classes, blank_index={self.blank_index}>"

    @checks.entry_point
    def encode(self, texts: TensorLike) -> tf.RaggedTensor | tf.Tensor:
        """Gives ragged int32 `[B, None]` for `[B]` UTF-8 strings, and a vector for one string.

        Runs of white space are one word boundary. Subwords are the longest that fit, from the left.

        Raises:
            tf.errors.InvalidArgumentError: naming a character that no token spells.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        if texts.shape.rank != 0:
            checks.check_rank("texts", texts, 1)
        values, row_splits = ops.tf_ctc_encode_text(
            texts,
            tf.constant(self._pieces[self._sorted_ids], tf.string),
            self._sorted_ids,
            unknown_id=self._unknown_id,
            marks_first_word=self._spelling.marks_first_word,
        )
        if texts.shape.rank == 0:
            return values
        return tf.RaggedTensor.from_row_splits(values, row_splits, validate=False)

    @checks.entry_point
    def decode(self, ids: Any) -> tf.Tensor:
        """Joins the last axis of ragged, sparse or padded ids into strings.

        Blanks, negative ids, `<pad>`, `<s>` and `</s>` are left out, and repeats are kept. Words
        have single spaces between them.
        """
        if isinstance(ids, tf.SparseTensor):
            checks.check_rank("sparse ids", ids, 2)
            ids = tf.RaggedTensor.from_value_rowids(
                ids.values, ids.indices[:, 0], ids.dense_shape[0]
            )
        elif isinstance(ids, (list, tuple)) and not any(map(tf.is_tensor, tf.nest.flatten(ids))):
            ids = tf.ragged.constant(ids, tf.int64)
        elif not isinstance(ids, tf.RaggedTensor):
            ids = tf.convert_to_tensor(ids)
        checks.check_dtype("ids", ids, checks.INDEX_TYPES)

        def spell(flat: tf.Tensor) -> tf.Tensor:
            pieces = tf.constant(self._pieces, tf.string)
            return tf.gather(
                pieces, tf.where(flat < 0, tf.cast(self.blank_index, flat.dtype), flat)
            )

        text = tf.strings.reduce_join(tf.ragged.map_flat_values(spell, ids), axis=-1)
        return tf.strings.regex_replace(tf.strings.regex_replace(text, " +", " "), "^ | $", "")

    def get_config(self) -> dict[str, Any]:
        """Plain values, from which any later release's `from_config` builds the same."""
        stored = {"format_version": FORMAT_VERSION, "tokens": self.tokens}
        return {**stored, "blank_index": self.blank_index, **self._options}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Vocabulary":
        options = dict(config)
        if (version := options.pop("format_version", None)) != FORMAT_VERSION:
            raise ValueError(
                f"this vocabulary is stored in format {version}, and this release of tf_ctc_ops "
                f"reads format {FORMAT_VERSION}; upgrade tf_ctc_ops"
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return cls(**options)


def check_classes(vocabulary: Vocabulary | None, classes: int | None) -> None:
    if vocabulary is not None and classes not in (None, len(vocabulary)):
        raise ValueError(
            f"the logits have {classes} classes, but the vocabulary has {len(vocabulary)}, "
            "counting the blank"
        )
