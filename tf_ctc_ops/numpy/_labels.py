"""Exact alignment and greedy decoding, on classes rather than text."""

import struct
from typing import Any, NamedTuple

import numpy as np

from tf_ctc_ops._base import arguments, arrays, native
from tf_ctc_ops._base.arrays import Array

_ROW_TO_ALIGN = struct.Struct("@PqPPPPP")  # This is RowToAlign in cc/capi/labels.cc.


class Alignment(NamedTuple):
    """One row's likeliest path. Without an alignment, all frames are -1 and `log_prob` is -inf."""

    path: Array  # [T], each frame's class.
    start: Array  # [L], each label's first frame.
    end: Array  # [L], the frame after its last.
    confidence: Array  # [L], its mean probability in those frames.
    log_prob: float  # It is NaN for a row with bad values.


def _as_labels(labels: Any) -> Array:
    array = arrays.to_numpy(labels)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"labels must be integers, not {array.dtype}; see Vocabulary.encode")
    if array.ndim != 1:
        raise ValueError(f"the labels of [T, C] logits must have rank 1, not {array.ndim}")
    return np.ascontiguousarray(array, np.int64)


def forced_align(
    logits: Any,
    labels: Any,
    lengths: Any = None,
    *,
    blank_index: int = 0,
    input_kind: str = "auto",
) -> Any:
    """Finds the likeliest path that gives exactly the labels. For a transcript, use `Aligner`.

    Of equally likely paths, it is the one whose labels start and end as early as they can.

    >>> out = forced_align(5 * np.eye(3)[[0, 1, 1, 2]], [1, 2])
    >>> out.path.tolist(), out.end.tolist()
    ([0, 1, 1, 2], [3, 4])

    Args:
        logits, lengths: `[T, C]`, or a batch as in a call of `Decoder`.
        labels: a vector of classes, or for a batch one for each row. Blanks and negative numbers at
            the end are padding.
        blank_index: negative values count from the end.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`. `"auto"` takes a row for probabilities
            if its frames are non-negative and sum to 1, and otherwise for logits.

    Returns:
        An `Alignment`, or for a batch a list of them. Padded labels have times of -1.
    """
    arguments.check_choice("input_kind", input_kind, (*arguments.INPUT_KINDS, "auto"))
    rows, is_batch = arrays.as_rows("logits", logits, lengths)
    label_rows = [_as_labels(x) for x in (labels if is_batch else [labels])]
    if len(label_rows) != len(rows):
        raise ValueError(
            f"labels has batch size {len(label_rows)}, but the logits have batch size {len(rows)}"
        )
    outputs, jobs = [], []
    for row, own in zip(rows, label_rows, strict=True):
        wide = np.float64 if row.dtype == np.float64 else np.float32
        times = [np.empty(len(x), np.int32) for x in (row, own, own)]
        outputs.append([*times, np.empty(len(own), wide), np.empty((), wide)])
        addresses = [x.ctypes.data for x in outputs[-1]]
        jobs.append(_ROW_TO_ALIGN.pack(own.ctypes.data, len(own), *addresses))
    blank = arguments.as_int("blank_index", blank_index)
    native.library().TfCtcPrivateAlignRows(
        arrays.Frames(rows), b"".join(jobs), len(rows), blank, input_kind.encode()
    )
    found = [Alignment._make([*x[:4], float(x[4])]) for x in outputs]
    return found if is_batch else found[0]


def greedy_decode(logits: Any, lengths: Any = None, *, blank_index: int = 0) -> Any:
    """Takes each frame's likeliest class, merges repeats and drops blanks.

    >>> greedy_decode(np.eye(3)[[1, 1, 0, 1, 2]]).tolist()
    [1, 1, 2]

    Args:
        logits, lengths: `[T, C]`, or a batch as in a call of `Decoder`. Probabilities will do too.
        blank_index: negative values count from the end.

    Returns:
        An int32 vector of labels, or for a batch a list of them, as `Vocabulary.decode` takes them.

    Raises:
        ValueError: if a frame has a NaN.
    """
    rows, is_batch = arrays.as_rows("logits", logits, lengths)
    room, counts = [np.empty(len(row), np.int32) for row in rows], np.empty(len(rows), np.int64)
    native.library().TfCtcPrivateDecodeGreedily(
        arrays.Frames(rows),
        struct.pack(f"{len(rows)}P", *[x.ctypes.data for x in room]),
        len(rows),
        arguments.as_int("blank_index", blank_index),
        counts.ctypes.data,
    )
    found = [labels[:count] for labels, count in zip(room, counts, strict=True)]
    return found if is_batch else found[0]
