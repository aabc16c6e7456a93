"""Pictures of an alignment. They need matplotlib: `pip install 'tf-ctc-ops[plot]'`."""

import itertools
from typing import Any

import numpy as np

from tf_ctc_ops.numpy import Vocabulary
from tf_ctc_ops.numpy._subtitles import timed_words

__all__ = ["aligned_text", "alignment"]

_MOST_TICKS = 60
_DEFAULT_WORDS = 40
_MOST_UNSPOKEN_WORDS = 3


def _new_axes(rows: int) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("tf_ctc_ops.plot needs matplotlib: pip install matplotlib") from error
    height = 1.4 + 0.2 * min(rows, _MOST_TICKS)
    return pyplot.subplots(figsize=(10, height), layout="constrained")[1]


def alignment(
    labels: Any,
    logits: Any,
    vocabulary: Vocabulary | None = None,
    *,
    blank_index: int | None = None,
    input_kind: str = "logits",
    frames_per_second: float | None = None,
    axes: Any = None,
) -> Any:
    """Draws one utterance's posteriors over time, with its best path, and returns the axes.

    It needs TensorFlow.

    Args:
        labels: `[L]` classes or, with a vocabulary, a text.
        logits: `[T, C]`, without padding.
        vocabulary: names the classes, and puts the words above the picture.
        blank_index: the vocabulary's, or else 0.
        input_kind: as for `ctc_loss`.
        frames_per_second: shows seconds rather than frames.
        axes: matplotlib axes to draw on, rather than a new figure.
    """
    import tensorflow as tf

    from tf_ctc_ops import aligned_words, ctc_forced_align, ctc_posteriors
    from tf_ctc_ops._tensorflow import checks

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
    best = ctc_forced_align(*arguments, **options)
    if not len(logits) or not np.isfinite(best.log_prob[0]):
        raise ValueError("there is no alignment to draw: too few frames, or bad values")
    path = best.path[0].numpy()
    posteriors = tf.cast(ctc_posteriors(*arguments, **options)[:, 0], tf.float32).numpy()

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
        words, start, end, _ = (x[0].numpy() for x in aligned_words(best, vocabulary))
        above = axes.secondary_xaxis("top")
        texts = [word.decode(errors="replace") for word in words]
        above.set_xticks((start + end) * step / 2, texts, parse_math=False)
        above.tick_params(length=0)
        for begin, stop in zip(start, end, strict=True):
            axes.axvspan(begin * step, stop * step, color="black", alpha=0.05, linewidth=0)
    return axes


def _unspoken_label(words: list[timed_words.TimedWord]) -> str:
    shown = " ".join(word.text for word in words[:_MOST_UNSPOKEN_WORDS])
    return shown if len(words) <= _MOST_UNSPOKEN_WORDS else f"{shown} … ({len(words)} words)"


def aligned_text(
    out: Any,
    start: float = 0,
    end: float | None = None,
    *,
    row: int = 0,
    frames_per_second: float | None = None,
    axes: Any = None,
) -> Any:
    """Draws a stretch of an `Aligner`'s result, and returns the axes.

    Each word is a bar as high as its confidence. Extra speech is shaded, and a line stands where
    text was not spoken.

    Args:
        out: the result.
        start, end: the stretch, in seconds with `frames_per_second` and else in frames. By default
            it ends after 40 words.
        row: the row of the batch.
        frames_per_second: shows seconds rather than frames.
        axes: matplotlib axes to draw on, rather than a new figure.
    """
    step = 1 / (frames_per_second or 1)
    aligned = timed_words.rows_of(out)[row]
    words = [word for x in timed_words.sentences_in_frames(aligned) for word in x.words]
    extras = np.reshape([(x.start, x.end) for x in aligned.extra], (-1, 2)) * step
    spoken = [word for word in words if word.start >= 0 and word.end * step > start]
    if end is None and len(spoken) > _DEFAULT_WORDS:
        end = spoken[_DEFAULT_WORDS].start * step
    elif end is None:
        end = max([start + step, *extras[:, 1], *(word.end * step for word in spoken)])
    if not end > start:
        raise ValueError(f"end must be after start, but they are {end} and {start}")
    axes = axes or _new_axes(10)
    style = {"rotation": 90, "ha": "center", "va": "bottom", "parse_math": False, "clip_on": True}
    for word in spoken:
        left, width = word.start * step, (word.end - word.start) * step
        if left < end:
            axes.bar(left, word.confidence, width, align="edge", color="lightsteelblue")
            axes.text(left + width / 2, 0.03, word.text, **style)
    for left, right in extras[(extras[:, 0] < end) & (extras[:, 1] > start)]:
        axes.axvspan(left, right, color="tab:orange", alpha=0.25, label="extra speech")
    time = 0.0
    readable = (word for word in words if word.is_spoken or word.is_speech)
    for is_spoken, group in itertools.groupby(readable, lambda word: word.start >= 0):
        run = list(group)
        if is_spoken:
            time = run[-1].end * step
        elif start <= time <= end:
            axes.axvline(time, color="tab:red", label="not spoken")
            axes.text(time, 0.03, _unspoken_label(run), color="tab:red", **style | {"ha": "left"})
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    if handles:
        axes.legend(handles.values(), handles, loc="upper right", ncols=2)
    axes.set(xlim=(start, end), ylim=(0, 1.2), ylabel="confidence", yticks=[0, 0.5, 1])
    axes.set_xlabel("seconds" if frames_per_second else "frame")
    return axes
