"""Error rates of the greedy transcript: total edits over total reference length."""

from typing import Any

import keras
from keras import ops

from tf_ctc_ops._base import native
from tf_ctc_ops._tensorflow import backends, checks
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _backend, _common, _edit_distance
from tf_ctc_ops.numpy._vocabulary.vocabulary import check_classes


class _ErrorRate(keras.metrics.Metric):
    _TEXT_UNIT = "character"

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
        spellings = () if self._vocabulary is None else self._vocabulary._spellings()
        self._unit = self._TEXT_UNIT if spellings else "label"
        self._packed_spellings = native.pack(spellings)
        self._edits = self.add_variable((), "zeros", self.dtype, name="edits")
        self._length = self.add_variable((), "zeros", self.dtype, name="reference_length")

    @checks.entry_point
    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        """Takes labels as `CTCLoss` does, and `[B, T, C]` logits or probabilities."""
        logits, lengths = _common.read_frames(y_pred, None, self._blank_index, "logits")
        check_classes(self._vocabulary, _common.static_size(logits, 2))
        checks.as_blank_index(self._blank_index, _common.static_size(logits, 2))
        labels = _common.with_rank(_backend.padded_labels("y_true", y_true, logits), 2)
        is_portable = _backend.IS_TENSORFLOW and backends.is_portable(self._backend)
        count_errors = _edit_distance.count_errors if is_portable else _backend.count_errors
        counts = count_errors(
            logits, labels, lengths, self._blank_index, self._unit, self._packed_spellings
        )
        for total, values in zip((self._edits, self._length), counts, strict=True):
            values = ops.cast(values, self.dtype)
            if sample_weight is not None:
                values *= _common.row_weights(sample_weight, self.dtype)
            total.assign_add(ops.sum(values))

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
        backend: as for `CTCLoss`.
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

    _TEXT_UNIT = "word"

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
