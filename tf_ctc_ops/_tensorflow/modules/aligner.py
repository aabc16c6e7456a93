"""`Aligner` as a TensorFlow module."""

from typing import Any, Optional

import numpy as np
import tensorflow as tf

from tf_ctc_ops import _migrations
from tf_ctc_ops import numpy as plain
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import derived
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.constants import Constants
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.modules import frames
from tf_ctc_ops._tensorflow.modules.transcripts import plain_rows
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops._tensorflow.saved_methods import SavesMethods, traced
from tf_ctc_ops._tensorflow.tf_internals import ragged_tensor
from tf_ctc_ops.numpy._results import AlignedTranscript, Span, Token, aligned_spans
from tf_ctc_ops.numpy._subtitles.sources import as_alignable

_NORMALIZE = {"logits": "softmax", "log_probs": "none", "probs": "probs", "auto": "auto"}


class AlignedText(tf.experimental.ExtensionType):
    """Where each row's text was spoken. Read it by attribute: it may gain fields.

    Every field is ragged `[B, None]`. Times are frames, the end exclusive. What was not spoken has
    times of -1 and a confidence of 0. In a row with bad values, every confidence is NaN.

    Attributes:
        words: the text split at white space and after dashes, or else by character.
        word_confidence: the mean probability of the word's tokens.
        sentences: as they were written or given.
        sentence_confidence: how much better than chance its worst word fits, from 0 to 1. It is 0
            if a word was not spoken, or if other speech interrupts the sentence.
        extra_start, extra_end: the stretches of speech that the text lacks.
        tokens, token_text, token_start, token_end, token_confidence: the spoken words' tokens, as
            in `Transcripts`. They are None from an older SavedModel or pickle.
    """

    __name__ = "tf_ctc_ops.AlignedText"

    words: tf.RaggedTensor
    word_start: tf.RaggedTensor
    word_end: tf.RaggedTensor
    word_confidence: tf.RaggedTensor
    sentences: tf.RaggedTensor
    sentence_start: tf.RaggedTensor
    sentence_end: tf.RaggedTensor
    sentence_confidence: tf.RaggedTensor
    extra_start: tf.RaggedTensor
    extra_end: tf.RaggedTensor
    tokens: Optional[tf.RaggedTensor] = None  # noqa: UP045
    token_text: Optional[tf.RaggedTensor] = None  # noqa: UP045
    token_start: Optional[tf.RaggedTensor] = None  # noqa: UP045
    token_end: Optional[tf.RaggedTensor] = None  # noqa: UP045
    token_confidence: Optional[tf.RaggedTensor] = None  # noqa: UP045

    def to_list(self) -> list[AlignedTranscript]:
        """Each row as plain Python values, as `tf_ctc_ops.numpy` gives them."""
        words = plain_rows(self.words, self.word_start, self.word_end, self.word_confidence)
        sentences = plain_rows(
            self.sentences, self.sentence_start, self.sentence_end, self.sentence_confidence
        )
        extra = [
            [Span("", start, end, 0.0) for start, end in row]
            for row in plain_rows(self.extra_start, self.extra_end)
        ]
        found = [
            AlignedTranscript(words=aligned_spans(x), sentences=aligned_spans(y), extra=z)
            for x, y, z in zip(words, sentences, extra, strict=True)
        ]
        if getattr(self, "tokens", None) is not None:
            fields = self.token_text, self.token_start, self.token_end, self.token_confidence
            for out, row in zip(found, plain_rows(*fields, self.tokens), strict=True):
                out.tokens = [Token(name.decode(), *numbers) for name, *numbers in row]
        return found


def _as_alignable(texts: tf.Tensor) -> tf.Tensor:
    """Only texts that are known by now can be converted. The op reports bad UTF-8."""
    if texts.shape.rank != 1 or (known := tf.get_static_value(texts)) is None:
        return texts
    given = [x.decode(errors="replace") for x in known]
    found = list(map(as_alignable, given))
    return texts if found == given else tf.constant(found)


def _text_arguments(texts: Any) -> dict[str, Any]:
    if isinstance(texts, (list, tuple)) and texts and all(map(tf.nest.is_nested, texts)):
        sentences = tf.convert_to_tensor([x for row in texts for x in row], dtype_hint=tf.string)
        texts = tf.RaggedTensor.from_row_lengths(sentences, list(map(len, texts)))
    if not isinstance(texts, tf.RaggedTensor):
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
    checks.check_dtype("texts", texts, [tf.string])
    if texts.shape.rank not in (None, 1, 2):
        raise ValueError(
            f"texts must be [B] strings or [B, None] sentences, but has shape {texts.shape}"
        )
    if texts.shape.rank != 2:
        texts = _as_alignable(texts)
        splits = tf.range(tf.size(texts, tf.int64) + 1)
        return {"texts": texts, "text_splits": splits, "texts_are_sentences": False}
    if not isinstance(texts, tf.RaggedTensor):
        texts = tf.RaggedTensor.from_tensor(texts)
    splits = tf.cast(texts.row_splits, tf.int64)
    return {"texts": texts.values, "text_splits": splits, "texts_are_sentences": True}


def _from_outputs(outputs: dict[str, tf.Tensor]) -> AlignedText:
    fields: dict[str, tf.RaggedTensor] = {}
    for unit in ("word", "sentence", "extra", "token"):
        splits = outputs.pop(f"{unit}_splits")
        rows = tf.experimental.RowPartition.from_row_splits(splits, validate=False)
        fields |= {k: ragged_tensor(x, rows) for k, x in outputs.items() if k.startswith(unit)}
    return AlignedText(**fields)


class Aligner(plain.Aligner, SavesMethods):
    """Finds where a text's words and sentences are spoken. See `tf_ctc_ops.numpy.Aligner`.

    >>> aligner = Aligner(Vocabulary("abc ", add_blank=True))
    >>> out = aligner(9 * tf.one_hot([[0, 1, 2, 4, 3, 1, 2]], 5), ["Ab, bac. Cáb!"])
    >>> out.word_start.to_list(), out.word_end.to_list()
    ([[1, -1, 4]], [[3, -1, 7]])
    """

    _Vocabulary = Vocabulary

    def __init__(
        self, vocabulary: plain.Vocabulary, *, input_kind: str = "auto", name: str | None = None
    ) -> None:
        tf.Module.__init__(self, name=name)
        super().__init__(vocabulary, input_kind=input_kind)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_migrations.aligner_state(state))

    @derived
    def _inputs(self) -> Constants:
        return Constants({"spellings": np.array(self._vocabulary._spoken_spellings(), object)})

    @derived
    def _names(self) -> Constants:
        return Constants({"names": np.array([x.encode() for x in self._vocabulary.tokens], object)})

    @checks.entry_point
    def __call__(
        self, logits: TensorLike, texts: TensorLike, lengths: TensorLike | None = None
    ) -> AlignedText:
        """Aligns each row of the logits with its text.

        Args:
            logits: `[B, T, C]`, a ragged tensor or a list of `[T, C]` arrays.
            texts: `[B]` UTF-8 strings, or ragged `[B, None]` if already cut into sentences.
            lengths: the frames in each row of `[B, T, C]` logits.
        """
        frames.refuse_xla("an Aligner")
        batch = frames.as_batch("logits", logits, lengths, self._vocabulary)
        given = _text_arguments(texts)
        # Only texts that are known by now can be romanised.
        known = tf.get_static_value(given["texts"])
        pairs = [] if known is None else self._romanised(np.ravel(known))
        outputs = ops.tf_ctc_align_tokens(
            batch.logits,
            lengths=batch.lengths,
            keeper=self._inputs().keeper(),
            normalize=_NORMALIZE[self._input_kind],
            romanised=[pairs] if pairs else [],
            **given,
            **self._inputs().tensors(),
        )
        names = tf.gather(self._names().tensors()["names"], outputs.tokens)
        return _from_outputs({**outputs._asdict(), "token_text": names})

    def _rows(self, logits: Any, lengths: Any) -> tuple[list[Array], bool]:
        if tf.is_tensor(logits) and not tf.executing_eagerly():
            raise ValueError("find gives Python values, so call it outside tf.function")
        return super()._rows(frames.without_ragged(logits, lengths, self._vocabulary), lengths)

    def _traced_methods(self) -> dict[str, Any]:
        """Lets a loaded SavedModel's aligner be called as this one is, on float32 logits."""
        logits = tf.TensorSpec([None, None, len(self._vocabulary)], name="logits")
        texts = tf.TensorSpec([None], tf.string, "texts")
        lengths = [tf.TensorSpec([None], dtype, "lengths") for dtype in checks.INDEX_TYPES]
        forms = texts, tf.RaggedTensorSpec([None, None], tf.string)
        call = traced(
            lambda logits, texts, lengths=None: Aligner.__call__(self, logits, texts, lengths),
            *([logits, form, n] for form in forms for n in (None, *lengths)),
        )

        # Signatures return only dense tensors, so the rows are padded.
        @tf.function(input_signature=[logits, texts, lengths[0]], autograph=False)
        def serve(logits: tf.Tensor, texts: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
            out = self(logits, texts, lengths)
            fields = {name: getattr(out, name) for name in AlignedText.__annotations__}
            return {k: x.to_tensor(-1 if x.dtype.is_integer else None) for k, x in fields.items()}

        return {"__call__": call, "_default_save_signature": serve}


tf.no_gradient("TfCtcAlignText")
tf.no_gradient("TfCtcAlignTokens")
