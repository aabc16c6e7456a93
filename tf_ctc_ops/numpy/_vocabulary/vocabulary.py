"""Text to classes and back, inside graphs."""

import copy
import dataclasses
import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._base import files
from tf_ctc_ops._modules.valid_utf8 import with_valid_utf8
from tf_ctc_ops._tf import checks
from tf_ctc_ops._tf.checks import TensorLike
from tf_ctc_ops._tf.constants import Constants
from tf_ctc_ops.numpy._vocabulary import conventions, token_files
from tf_ctc_ops.numpy._vocabulary.conventions import TokenRules
from tf_ctc_ops.numpy._vocabulary.encoding import Encoder
from tf_ctc_ops.numpy._vocabulary.token_list import TokenList, decide_rules

FORMAT_VERSION = 2
# A list of subwords that is this long comes from a tokenizer, and not from a person.
_TRAINED_SIZE = 100


class Vocabulary:
    """The tokens of a model's classes: characters, SentencePiece (`▁`) or WordPiece (`##`).

    What is left as None is decided from the list as a whole, with a warning if that is a close
    call. `repr` shows what was decided.

    >>> vocabulary = Vocabulary("abc ", add_blank=True)
    >>> vocabulary.encode(["a cab", "b"]).to_list()
    [[1, 4, 3, 1, 2], [2]]
    >>> vocabulary.decode([[1, 4, 2, -1]]).numpy().tolist()
    [b'a b']
    >>> vocabulary
    <Vocabulary of 5 classes, kind='characters', blank_index=0, word_separator=' '>

    Args:
        tokens: every class in order, the blank included.
        blank_index: negative values count from the end. By default it is class 0, unless that
            writes text and exactly one other class is named as a blank or as padding.
        word_separator: the token between words, for a list of characters.
        add_blank: inserts a blank at `blank_index`, for tokens that have none.
        unknown_token: the token that `encode` gives for a character that it cannot spell,
            instead of an error.
        kind: `"characters"`, `"wordpiece"`, `"bpe"`, `"unigram"`, or `"longest"` for SentencePiece
            pieces without scores. Without scores, `"bpe"` takes the list's order for that of the
            merges, as SentencePiece writes it.
        scores: SentencePiece's score for each of `tokens`.
    """

    def __init__(
        self,
        tokens: Iterable[str],
        blank_index: int | None = None,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
        kind: str | None = None,
        scores: Iterable[float] | None = None,
    ) -> None:
        if isinstance(tokens, (Mapping, set, frozenset)):
            raise TypeError(f"tokens must be in class order, which a {type(tokens).__name__} hides")
        texts = [t.decode() if isinstance(t, bytes) else t for t in tokens]
        if not texts or not all(isinstance(token, str) for token in texts):
            raise TypeError("tokens must be one or more strings")
        listed = TokenList(
            list(map(str, texts)),
            word_separator=word_separator,
            unknown_token=unknown_token,
            kind=kind,
            scores=None if scores is None else list(map(float, scores)),
        )
        self._set_up(listed, blank_index, add_blank)

    def _set_up(self, listed: TokenList, blank_index: int | None, add_blank: bool) -> None:
        self._rules, doubts = decide_rules(listed, blank_index, add_blank)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=3)
        is_trained = len(self) >= _TRAINED_SIZE and any(len(x) > 1 for x in self._spellings)
        self._guesses_cuts = (
            is_trained
            and listed.kind is None
            and (self.kind == "longest" or listed.lacks_last_blank)
        )

    @classmethod
    def _empty(cls, tokens: list[str]) -> "Vocabulary":
        """An instance that still lacks its rules. A subclass gets to run its own constructor."""
        vocabulary = cls.__new__(cls)
        if cls.__init__ is not Vocabulary.__init__:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                vars(vocabulary).update(cls(tokens)._own_attributes())
        return vocabulary

    @classmethod
    def from_file(
        cls,
        path: files.FilePath,
        blank_index: int | None = None,
        word_separator: str | None = None,
        *,
        add_blank: bool = False,
        unknown_token: str | None = None,
        kind: str | None = None,
        language: str | None = None,
        add_space: bool = False,
    ) -> "Vocabulary":
        """Reads the tokens of Hugging Face, SentencePiece, NeMo, icefall, ESPnet and others.

        Args:
            path: a file, or a Hugging Face model's folder. docs/vocabulary.md lists the formats.
            blank_index, word_separator, add_blank, unknown_token, kind: as for the constructor.
                They override what the file says.
            language: picks from a `vocab.json` that is nested by language, as that of MMS is.
            add_space: appends a class for the space, as PaddleOCR's `use_space_char` does.

        Raises:
            ValueError: naming the file and what is wrong with it.
        """
        free_id = (blank_index or 0) if add_blank else None
        listed = token_files.read_tokens(path, free_id, language, is_paddle=add_space)
        if add_space:
            listed.tokens.append(" ")
            listed.scores = listed.scores and [*listed.scores, 0.0]
            # Some of PaddleOCR's dictionaries have a space already, and it trains on the later one.
            listed.rules["last_duplicate_wins"] = True
        given: dict[str, Any] = {
            "word_separator": word_separator,
            "unknown_token": unknown_token,
            "kind": kind,
        }
        given = {name: value for name, value in given.items() if value is not None}
        vocabulary = cls._empty(listed.tokens)
        vocabulary._set_up(dataclasses.replace(listed, **given), blank_index, add_blank)
        return vocabulary

    @property
    def tokens(self) -> list[str]:
        return list(self._rules.tokens)

    @property
    def kind(self) -> str:
        return self._rules.kind

    @property
    def blank_index(self) -> int:
        """This is never negative."""
        return self._rules.blank_index

    @property
    def word_separator(self) -> str | None:
        return self._rules.word_separator

    def __len__(self) -> int:
        return len(self._rules.tokens)

    def __repr__(self) -> str:
        return (
            f"<Vocabulary of {len(self)} classes, kind={self.kind!r}, "
            f"blank_index={self.blank_index}, word_separator={self.word_separator!r}>"
        )

    @functools.cached_property
    def _spellings(self) -> tuple[bytes, ...]:
        return self._rules.spellings()

    @functools.cached_property
    def _encoder(self) -> Encoder:
        if vars(self).pop("_guesses_cuts", False):
            warnings.warn(
                "These subwords have no scores, so encode takes the longest that fit, and the "
                "model's own tokenizer may cut words elsewhere. Read its tokenizer.json or .model "
                f"file instead, or set kind={self.kind!r} to accept this.",
                stacklevel=5,
            )
        return Encoder(self._rules, self._spellings)

    @functools.cached_property
    def _decoding_table(self) -> Constants:
        return Constants({"spellings": np.array(self._spellings, object)})

    @checks.entry_point
    def encode(self, texts: TensorLike) -> tf.RaggedTensor | tf.Tensor:
        """Gives ragged int32 `[B, None]` for `[B]` UTF-8 strings, and a vector for one string.

        A run of white space is one word boundary. Letter case and Unicode forms are the caller's
        to match, unless the tokens came with their own normaliser; see docs/vocabulary.md.

        Raises:
            tf.errors.InvalidArgumentError: naming a character that no token spells.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        if texts.shape.rank != 0:
            checks.check_rank("texts", texts, 1)
        values, row_splits = self._encoder(texts)
        if texts.shape.rank == 0:
            return values
        return tf.RaggedTensor.from_row_splits(values, row_splits, validate=False)

    @checks.entry_point
    def decode(self, ids: Any) -> tf.Tensor:
        """Joins the last axis of ragged, sparse or padded ids into UTF-8 strings.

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
            blank = tf.cast(self.blank_index, flat.dtype)
            spellings = self._decoding_table.tensors()["spellings"]
            return tf.gather(spellings, tf.where(flat < 0, blank, flat))

        text = tf.strings.reduce_join(tf.ragged.map_flat_values(spell, ids), axis=-1)
        if self._has_partial_characters:
            text = tf.ragged.map_flat_values(with_valid_utf8, text)
        return tf.strings.regex_replace(tf.strings.regex_replace(text, " +", " "), "^ | $", "")

    @functools.cached_property
    def _has_partial_characters(self) -> bool:
        return any(len(spelling) == 1 and spelling[0] > 127 for spelling in self._spellings)

    def get_config(self) -> dict[str, Any]:
        """Plain values, from which any later release's `from_config` builds the same."""
        return {"format_version": FORMAT_VERSION, **copy.deepcopy(vars(self._rules))}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Vocabulary":
        rules = _stored_rules(config)
        vocabulary = cls._empty(rules.tokens)
        vocabulary._rules = rules
        return vocabulary

    def _own_attributes(self) -> dict[str, Any]:
        """Those that a subclass or a user has set."""
        ours = {"_rules", "_guesses_cuts", *vars(Vocabulary)}
        return {name: value for name, value in vars(self).items() if name not in ours}

    def __getstate__(self) -> dict[str, Any]:
        return {**self._own_attributes(), "_config": self.get_config()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_config" not in state:  # Release 0.1.0 pickled its attributes as they were.
            config = {"tokens": state.pop("_tokens"), "blank_index": state.pop("_blank_index")}
            state["_config"] = {"format_version": 1, **config, **state.pop("_options")}
            for name in ("_spelling", "_unknown_id", "_pieces", "_sorted_ids"):
                del state[name]
        self._rules = _stored_rules(state.pop("_config"))
        vars(self).update(state)


def _stored_rules(config: Mapping[str, Any]) -> TokenRules:
    fields = dict(config)
    version = fields.pop("format_version", None)
    if version == 1:
        options = fields.get("word_separator"), fields.get("unknown_token")
        blank_index = fields.get("blank_index", 0) % len(fields["tokens"])
        return conventions.rules_of_format_1(fields["tokens"], blank_index, *options)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"this vocabulary is stored in format {version}, and this release of tf_ctc_ops "
            f"reads formats 1 to {FORMAT_VERSION}; upgrade tf_ctc_ops"
        )
    return TokenRules(**copy.deepcopy(fields))


def check_is_vocabulary(value: object) -> None:
    if not isinstance(value, Vocabulary):
        raise TypeError(f"vocabulary must be a tf_ctc_ops.Vocabulary, not {type(value).__name__}")


def check_classes(vocabulary: Vocabulary | None, classes: int | None) -> None:
    if vocabulary is not None and classes not in (None, len(vocabulary)):
        raise ValueError(
            f"the logits have {classes} classes, but the vocabulary has {len(vocabulary)}, "
            "counting the blank"
        )
