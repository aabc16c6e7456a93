"""What a `Decoder` returns."""

import functools
import itertools
import math
from typing import Any, Optional

import tensorflow as tf

from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.tf_internals import (
    eager_mode,
    extension_value,
    nested_rows,
    view_of,
)
from tf_ctc_ops.numpy._results import Span, Token, Transcript, best_of_each_row

RowPartition = tf.experimental.RowPartition


def _values(tensor: tf.Tensor) -> list[Any]:
    return list(view_of(tensor).ravel().tolist())


def _row_of(field: tf.RaggedTensor | None, number: int) -> list[Any]:
    """One innermost row of an eager field. A missing field has empty rows."""
    if field is None:
        return []
    with eager_mode():
        start, end = view_of(field.values.row_splits)[number : number + 2]
        return _values(field.flat_values[start:end])


def plain_rows(*fields: tf.RaggedTensor) -> list[list[tuple[Any, ...]]]:
    """The innermost rows of ragged tensors that have one shape, with a tuple for each entry."""
    if not tf.executing_eagerly():
        raise ValueError("only an eager result has Python values; read it outside tf.function")
    entries = list(zip(*(_values(x.flat_values) for x in fields), strict=True))
    splits = _values(fields[0].nested_row_splits[-1])
    return [entries[start:end] for start, end in itertools.pairwise(splits)]


class Transcripts(tf.experimental.ExtensionType):
    """The N best texts of each of B rows, best first. Read it by attribute: it may gain fields.

    Attributes:
        text: `[B, N]` UTF-8 strings.
        score: `[B, N]`, by which they are ranked; -inf for a missing text.
        acoustic_score: `[B, N]`, the natural log-probability of `tokens`.
        lm_score: `[B, N]`, the language model's natural log-probability, without its weight.
        tokens, words: ragged `[B, N, None]` classes and strings.
        token_start, token_end, word_start, word_end: ragged frames, the end exclusive, on the best
            path that survived in the beam.
        token_confidence: ragged; the mean probability of that path over the token's frames.
        word_confidence: ragged; the estimated probability that the word is right.
        trailing_blanks: `[B]` frames since the best text's last token.
        token_text: ragged; the vocabulary's token for each of `tokens`.
        confidence: `[B, N]`, the estimated probability that the whole text is right.
        token_spelling: ragged; the bytes that each of `tokens` adds to the text.

    The last four are None from a SavedModel or a pickle that is older than they are.
    """

    __name__ = "tf_ctc_ops.Transcripts"

    text: tf.Tensor
    score: tf.Tensor
    acoustic_score: tf.Tensor
    lm_score: tf.Tensor
    tokens: tf.RaggedTensor
    token_start: tf.RaggedTensor
    token_end: tf.RaggedTensor
    token_confidence: tf.RaggedTensor
    words: tf.RaggedTensor
    word_start: tf.RaggedTensor
    word_end: tf.RaggedTensor
    word_confidence: tf.RaggedTensor
    trailing_blanks: Optional[tf.Tensor] = None  # noqa: UP045
    token_text: Optional[tf.RaggedTensor] = None  # noqa: UP045
    confidence: Optional[tf.Tensor] = None  # noqa: UP045
    token_spelling: Optional[tf.RaggedTensor] = None  # noqa: UP045

    def to_list(self) -> list[Transcript]:
        """Each row as plain Python values, as `tf_ctc_ops.numpy` gives them."""
        words = plain_rows(self.words, self.word_start, self.word_end, self.word_confidence)
        batch, paths = view_of(self.text).shape
        blanks = [0] * batch if self.trailing_blanks is None else _values(self.trailing_blanks)
        known = tf.fill([batch, paths], math.nan) if self.confidence is None else self.confidence
        fields = self.text, self.score, self.acoustic_score, self.lm_score, known
        columns = zip(*map(_values, fields), strict=True)
        found = [
            Transcript(
                text=text.decode(),
                score=score,
                acoustic_score=acoustic_score,
                lm_score=lm_score,
                confidence=confidence,
                trailing_blanks=blanks[i // paths],
                words=[Span(word.decode(), *numbers) for word, *numbers in words[i]],
                tokens=functools.partial(self._plain_tokens, i),
            )
            for i, (text, score, acoustic_score, lm_score, confidence) in enumerate(columns)
        ]
        for i, transcript in enumerate(found):
            transcript._spellings = functools.partial(_row_of, self.token_spelling, i)
        return best_of_each_row(found, paths)

    def _plain_tokens(self, number: int) -> list[Token]:
        fields = self.token_start, self.token_end, self.token_confidence, self.tokens
        columns = [_row_of(x, number) for x in fields]
        names = _row_of(self.token_text, number) or [b""] * len(columns[0])
        return list(map(Token, map(bytes.decode, names), *columns))


@functools.lru_cache(8)
def _eager_paths(batch: int, top_paths: int) -> tf.experimental.RowPartition:
    with tf.device("CPU:0"):
        return _paths(batch, top_paths)


def _paths(batch: Any, top_paths: int) -> tf.experimental.RowPartition:
    return RowPartition.from_uniform_row_length(
        top_paths, nrows=batch, validate=False, dtype=tf.int64
    )


def from_outputs(outputs: dict[str, tf.Tensor], top_paths: int) -> Transcripts:
    """Gives the flat outputs of TfCtcSearchText their rows."""
    fields = {name: x for name, x in outputs.items() if not name.startswith("next_")}
    batch = checks.static_size(outputs["text"], 0)
    if batch is None:
        batch = tf.shape(outputs["text"], tf.int64)[0]
    paths = (_eager_paths if tf.executing_eagerly() else _paths)(batch, top_paths)
    for unit in ("token", "word"):
        splits = fields.pop(f"{unit}_splits")
        fields |= nested_rows(
            {k: x for k, x in fields.items() if k.startswith(unit)}, splits, paths
        )
    return extension_value(Transcripts, fields)
