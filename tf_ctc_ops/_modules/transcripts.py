"""What a `Decoder` returns."""

from typing import Optional

import tensorflow as tf

from tf_ctc_ops._tf import checks
from tf_ctc_ops._tf.tf_internals import ragged_tensor

RowPartition = tf.experimental.RowPartition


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
        token_confidence, word_confidence: ragged; the mean probability of that path over the
            frames that emit the token, or the word's tokens.
        trailing_blanks: `[B]` frames since the best text's last token. It is None from a decoder
            that release 0.1.0 stored.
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


def from_outputs(outputs: dict[str, tf.Tensor], top_paths: int) -> Transcripts:
    """Gives the flat outputs of TfCtcDecoderResult their rows."""
    fields = dict(outputs)
    batch = checks.static_size(outputs["text"], 0)
    if batch is None:
        batch = tf.shape(outputs["text"], tf.int64)[0]
    paths = RowPartition.from_uniform_row_length(
        top_paths, nrows=batch, validate=False, dtype=tf.int64
    )
    for unit in ("token", "word"):
        rows = RowPartition.from_row_splits(fields.pop(f"{unit}_splits"), validate=False)
        for name in (f"{unit}s", f"{unit}_start", f"{unit}_end", f"{unit}_confidence"):
            fields[name] = ragged_tensor(ragged_tensor(fields[name], rows), paths)
    return Transcripts(**fields)
