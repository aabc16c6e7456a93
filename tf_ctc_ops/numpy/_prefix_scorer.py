"""CTC's prefix scores, for decoding beside an attention model. See cc/prefix/prefix_scorer.h."""

import array
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments, arrays, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import HasDerived, derived
from tf_ctc_ops.numpy._decoder.search import INPUT_KINDS


def _labels(name: str, labels: Any) -> bytes:
    try:
        return array.array("i", labels if isinstance(labels, list) else _as_list(labels)).tobytes()
    except (TypeError, OverflowError):
        raise TypeError(f"{name} must be a sequence of int32 labels, but is {labels!r}") from None


def _as_list(value: Any) -> list[Any]:
    """An array of any framework, or a sequence."""
    return list(arrays.to_numpy(value).tolist() if hasattr(value, "shape") else value)


def _packed(prefixes: Any) -> tuple[bytes, int]:
    listed = [_labels("each prefix", prefix) for prefix in _as_list(prefixes)]
    return native.pack(listed), len(listed)


class PrefixScorer(HasDerived):
    """Scores the hypotheses of a search that adds a label at a time, as attention decoders do.

    A prefix is a sequence of labels. The scores are exact natural log-probabilities, in float64.
    The scorer remembers recent prefixes, so one that adds a label to any of them is quick.

    >>> scorer = PrefixScorer(np.log([[0.5, 0.5, 1e-9], [0.5, 0.1, 0.4]]))
    >>> np.exp(scorer.extend([[], [1]], [1, 2])).round(2).tolist()
    [[0.55, 0.2], [0.0, 0.2]]
    >>> np.exp(scorer.finish([[], [1]])).round(2).tolist()
    [0.25, 0.35]

    Args:
        logits: one utterance's `[T, C]`, which is copied. Every frame counts, as it does for the
            loss, so cut any padding off.
        blank_index: the blank's class; a negative one counts from the end.
        input_kind: as for `Decoder`.
    """

    def __init__(self, logits: Any, *, blank_index: int = 0, input_kind: str = "auto") -> None:
        arguments.check_choice("input_kind", input_kind, INPUT_KINDS)
        rows, is_batch = arrays.as_rows("logits", logits)
        if is_batch:
            raise ValueError("a PrefixScorer takes the [T, C] logits of one utterance, not a batch")
        self._logits, self._input_kind = rows[0].copy(), input_kind
        blank, classes = arguments.as_int("blank_index", blank_index), rows[0].shape[1]
        self._blank_index = blank + classes if -classes <= blank < 0 else blank
        self._handle()

    @derived
    def _handle(self) -> native.Handle:
        return native.library().TfCtcPrivateNewPrefixScorer(
            arrays.Frames([self._logits]), INPUT_KINDS.index(self._input_kind), self._blank_index
        )

    def extend(self, prefixes: Any, candidates: Any = None) -> Array:
        """The log-probability that the labels begin with each prefix and then each candidate.

        Args:
            prefixes: N sequences of labels, of any lengths.
            candidates: `[N, K]` classes, or `[K]` for all prefixes alike. By default they are all
                C classes. The blank is no label, and scores -inf.

        Returns:
            An array `[N, K]`, or `[N, C]`.
        """
        packed, rows = _packed(prefixes)
        listed, count = None, self._logits.shape[1]
        if candidates is not None:
            given = arrays.to_numpy(candidates)
            if given.shape[:-1] not in ((), (rows,)) or given.ndim == 0:
                raise ValueError(
                    f"candidates has shape {given.shape}, but there are {rows} prefixes"
                )
            count = given.shape[-1]
            listed = _labels("candidates", given.ravel().tolist()) * (
                rows if given.ndim == 1 else 1
            )
        scores = np.empty((rows, count))
        native.library().TfCtcPrivateExtendPrefixes(
            self._handle(), packed, listed, count, scores.ctypes.data
        )
        return scores

    def finish(self, prefixes: Any) -> Array:
        """The `[N]` log-probabilities that the labels are exactly each prefix."""
        packed, rows = _packed(prefixes)
        scores = np.empty(rows)
        native.library().TfCtcPrivateFinishPrefixes(self._handle(), packed, scores.ctypes.data)
        return scores
