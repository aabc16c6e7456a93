"""Error rates of the greedy transcript: total edits over total reference length."""

from typing import Any

import keras
from keras import ops

from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _edit_distance, _greedy
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes


class _ErrorRate(keras.metrics.Metric):
    _COUNTS_WORDS = False

    def __init__(
        self,
        vocabulary: Vocabulary | None,
        blank_index: int | None,
        backend: str,
        name: str,
        dtype: Any,
    ) -> None:
        checks.check_choice("backend", backend, backends.BACKENDS)
        # A 16-bit float would stop counting after a few thousand edits.
        super().__init__(name=name, dtype="float64" if dtype == "float64" else "float32")
        self._direction = "down"  # For EarlyStopping and ModelCheckpoint.
        self._vocabulary = _common.as_vocabulary(vocabulary)
        self._blank_index = _common.blank_of(self._vocabulary, blank_index)
        self._backend = backend
        if self._vocabulary is not None:
            self._table = _edit_distance.byte_table(self._vocabulary._spellings())
        self._edits = self.add_variable((), "zeros", self.dtype, name="edits")
        self._length = self.add_variable((), "zeros", self.dtype, name="reference_length")

    def _symbols(self, tokens: Any, blank: Any) -> _edit_distance.Symbols:
        # One more column keeps every row from being empty, which some of `keras.ops` refuse.
        tokens = ops.pad(ops.cast(tokens, "int32"), [[0, 0], [0, 1]], constant_values=-1)
        if self._vocabulary is None:
            return _edit_distance.label_symbols(tokens, blank)
        flat, size = ops.ravel(tokens), len(self._vocabulary)
        with _backend.require(flat < size, "the label", flat, f"is past the {size} tokens"):
            return _edit_distance.text_symbols(tokens, self._table, self._COUNTS_WORDS)

    @checks.entry_point
    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Takes labels as `CTCLoss` does, and `[B, T, C]` logits or probabilities."""
        logits, lengths = _common.read_frames(y_pred, None, self._blank_index, "logits")
        check_classes(self._vocabulary, _common.static_size(logits, 2))
        guess = _greedy.best_path(logits, lengths, self._blank_index, False, self._backend).tokens
        labels = _common.with_rank(_backend.padded_labels("y_true", y_true, logits), 2)
        blank = _common.blank_class(logits, self._blank_index)
        with _common.require_batch_size("y_true", labels, logits):
            truth = self._symbols(labels, blank)
        edits = _edit_distance.edit_distance(self._symbols(guess, blank), truth)
        weights = _common.row_weights(sample_weight, self.dtype)
        for total, counts in ((self._edits, edits), (self._length, truth.lengths)):
            total.assign_add(ops.sum(ops.cast(counts, self.dtype) * weights))

    def result(self) -> Any:
        """With no reference symbols at all, each edit counts as a whole error."""
        edits, length = map(ops.convert_to_tensor, (self._edits, self._length))
        return edits / ops.where(ops.equal(length, 0), 1, length)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary": self._vocabulary and self._vocabulary.get_config(),
            "blank_index": self._blank_index,
            "backend": self._backend,
        }


@_common.serializable
class CharacterErrorRate(_ErrorRate):
    """The character error rate of the greedy transcript, as a fraction.

    Args:
        vocabulary: with one, the text's code points count, single spaces included, whatever the
            tokens. Without one, labels count.
        blank_index: the vocabulary's, or else 0.
        backend: as for `CTCDecoder`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary | None = None,
        *,
        blank_index: int | None = None,
        backend: str = "auto",
        name: str = "cer",
        dtype: Any = None,
    ) -> None:
        super().__init__(vocabulary, blank_index, backend, name, dtype)


@_common.serializable
class WordErrorRate(_ErrorRate):
    """The word error rate of the greedy transcript, as a fraction. See `CharacterErrorRate`."""

    _COUNTS_WORDS = True

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        blank_index: int | None = None,
        backend: str = "auto",
        name: str = "wer",
        dtype: Any = None,
    ) -> None:
        if vocabulary is None:
            raise TypeError("WordErrorRate needs a Vocabulary, to know where words end")
        super().__init__(vocabulary, blank_index, backend, name, dtype)
