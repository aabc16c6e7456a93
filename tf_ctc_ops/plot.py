"""Pictures of an alignment. They need matplotlib: `pip install 'tf-ctc-ops[plot]'`."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops._alignment import forced
from tf_ctc_ops._base import checks
from tf_ctc_ops._loss import functions as loss_functions
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary

__all__ = ["alignment"]

_MOST_TICKS = 60


def _new_axes(rows: int) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("tf_ctc_ops.plot needs matplotlib: pip install matplotlib") from error
    height = 1.4 + 0.2 * min(rows, _MOST_TICKS)
    return pyplot.subplots(figsize=(10, height), layout="constrained")[1]


def alignment(
    labels: Any,
    logits: checks.TensorLike,
    vocabulary: Vocabulary | None = None,
    *,
    blank_index: int | None = None,
    input_kind: str = "logits",
    frames_per_second: float | None = None,
    axes: Any = None,
) -> Any:
    """Draws one utterance's posteriors over time, with its best path, and returns the axes.

    Args:
        labels: `[L]` classes or, with a vocabulary, a text.
        logits: `[T, C]`, without padding.
        vocabulary: names the classes, and puts the words above the picture.
        blank_index: the vocabulary's, or else 0.
        input_kind: as for `ctc_loss`.
        frames_per_second: shows seconds rather than frames.
        axes: matplotlib axes to draw on, rather than a new figure.
    """
    logits = tf.convert_to_tensor(logits)
    checks.check_rank("logits", logits, 2)
    if isinstance(labels, (str, bytes)):
        if vocabulary is None:
            raise ValueError("labels that are text need a vocabulary")
        labels = vocabulary.encode(labels)
    if blank_index is None:
        blank_index = 0 if vocabulary is None else vocabulary.blank_index
    arguments = checks.as_indices("labels", labels, 1)[None], logits[:, None]
    options: dict[str, Any] = {"blank_index": blank_index, "input_kind": input_kind}
    best = forced.ctc_forced_align(*arguments, **options)
    if not len(logits) or not np.isfinite(best.log_prob[0]):
        raise ValueError("there is no alignment to draw: too few frames, or bad values")
    path = best.path[0].numpy()
    posteriors = tf.cast(
        loss_functions.ctc_posteriors(*arguments, **options)[:, 0], tf.float32
    ).numpy()

    # The blank is at the bottom, and the other classes follow as they first occur.
    blank = blank_index % logits.shape[1]
    rows = {c: row for row, c in enumerate(dict.fromkeys([blank, *path.tolist()]))}
    axes = axes or _new_axes(len(rows))
    step = 1 / (frames_per_second or 1)
    image = axes.imshow(
        posteriors[:, list(rows)].T,
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        cmap="Blues",
        vmin=0,
        vmax=1,
        extent=(0, len(path) * step, -0.5, len(rows) - 0.5),
    )
    times = (np.arange(len(path)) + 0.5) * step
    axes.plot(
        times, [rows[c] for c in path], ".", color="tab:orange", markersize=5, label="best path"
    )
    tokens = vocabulary.tokens if vocabulary else range(logits.shape[1])
    names = ["blank", *(str(tokens[c]).replace(" ", "␣") for c in list(rows)[1:])]
    stride = -(-len(rows) // _MOST_TICKS)
    axes.set_yticks(range(0, len(rows), stride), names[::stride], parse_math=False)
    axes.set_xlabel("seconds" if frames_per_second else "frame")
    axes.legend(loc="upper left")
    axes.figure.colorbar(image, ax=axes, label="posterior", pad=0.01)
    if vocabulary is not None:
        words, start, end, _ = (x[0].numpy() for x in forced.aligned_words(best, vocabulary))
        above = axes.secondary_xaxis("top")
        texts = [word.decode(errors="replace") for word in words]
        above.set_xticks((start + end) * step / 2, texts, parse_math=False)
        above.tick_params(length=0)
        for begin, stop in zip(start, end, strict=True):
            axes.axvspan(begin * step, stop * step, color="black", alpha=0.05, linewidth=0)
    return axes
