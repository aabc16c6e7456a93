"""Works on padded rows in `keras.ops`, with shapes that every back end can compile."""

from typing import Any

from keras import ops


def positions(rows: Any) -> Any:
    """The column numbers, as a `[1, width]` tensor."""
    return ops.arange(ops.shape(rows)[1], dtype="int32")[None]


def within(rows: Any, lengths: Any) -> Any:
    return positions(rows) < ops.cast(lengths, "int32")[:, None]


def count(mask: Any) -> Any:
    return ops.sum(ops.cast(mask, "int32"), axis=1)


def shift(rows: Any, fill: Any) -> Any:
    """Moves each row one column to the right."""
    return ops.pad(rows, [[0, 0], [1, 0]], constant_values=fill)[:, :-1]


def end_of(mask: Any) -> Any:
    """The column after each row's last true entry, or 0 if it has none."""
    # Without the extra column, PyTorch would give rows of width 0 a single result.
    ends = ops.pad(ops.where(mask, positions(mask) + 1, 0), [[0, 0], [1, 0]])
    return ops.max(ends, axis=1, initial=0)


def label_count(labels: Any, blank: Any) -> Any:
    """Each row's length without its trailing blanks and negative values."""
    return end_of((labels >= 0) & ops.not_equal(labels, blank))


def flat_indices(rows: Any, columns: Any) -> Any:
    """Where each row's given columns lie in `ops.ravel(rows)`."""
    batch, width = ops.shape(rows)
    return columns + width * ops.arange(batch, dtype="int32")[:, None]


def pick(rows: Any, columns: Any) -> Any:
    """Is `ops.take_along_axis` on axis 1, without the broadcasting that makes it slow to trace."""
    return ops.take(ops.ravel(rows), flat_indices(rows, columns), 0)


def compact(rows: Any, keep: Any) -> Any:
    """Moves the kept entries to the left, and pads with -1."""
    batch, width = ops.shape(rows)
    columns = ops.cumsum(ops.cast(keep, "int32"), axis=1) - 1
    targets = ops.where(keep, flat_indices(rows, columns), -1)
    # On PyTorch, Keras adds up segments in float32. That holds positions, but not hashes.
    sources = ops.ravel(ops.where(keep, positions(rows), 0))
    sources = ops.segment_sum(sources, ops.ravel(targets), batch * width + 1)[:-1]
    moved = pick(rows, ops.reshape(sources, (batch, width)))
    return ops.where(within(rows, count(keep)), moved, -1)
