"""Turns an alignment or a transcript into the text of a subtitle file."""

import math
from collections.abc import Sequence
from typing import Any

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._subtitles import cues, formats, retiming, timed_words
from tf_ctc_ops.numpy._subtitles.timed_words import TimedWord, text_of
from tf_ctc_ops.numpy._subtitles.unheard_words import with_unheard_words

FORMATS = ("srt", "vtt", "ass", "ctm", "json", "textgrid")


def _positive(name: str, value: float) -> float:
    number = arguments.as_float(name, value)
    if not number > 0:
        raise ValueError(f"{name} must be above 0, not {value!r}")
    return number


def _names(name: str | Sequence[str] | None, rows: int) -> list[str]:
    # sclite needs the recordings in the order of their names.
    numbers = [str(row).zfill(len(str(rows - 1))) for row in range(rows)]
    if name is None:
        return numbers
    if isinstance(name, str):
        names = [name] if rows == 1 else [f"{name}-{number}" for number in numbers]
    else:
        names = arguments.as_strings("name", name)
    if len(names) != rows or not all(names):
        raise ValueError(f"name must be a text, or one for each of the {rows} rows, and not empty")
    return names


def _write(out: Any, rate: float, format: str, limits: cues.Limits, name: str) -> str:
    sentences = timed_words.sentences_of(out, rate, with_tokens=format == "textgrid")
    words = [word for sentence in sentences for word in sentence.words if word.is_spoken]
    if format == "ctm":
        return formats.ctm(words, name)
    if format == "textgrid":
        shown = cues.shown_words(with_unheard_words(sentences), limits.max_characters)
        spans = [TimedWord(text_of(x), x[0].start, x[-1].end) for x in shown]
        tokens = [token for word in words for token in word.tokens]
        return formats.textgrid({"sentences": spans, "words": words, "tokens": tokens})
    if not any(sentence.cue for sentence in sentences):
        found = cues.cues_of(with_unheard_words(sentences), limits)
        return (
            formats.as_json(found, words) if format == "json" else formats.subtitles(found, format)
        )
    found, is_anchored = retiming.cues_of(sentences, limits.min_seconds)
    if not is_anchored:
        arguments.warn(
            "Too little of the subtitles was found in the speech, so they keep their old times."
        )
    if format == "json":
        return formats.as_json(found, words)
    return formats.retimed(sentences, found, format, out._source)


def to_subtitles(
    out: Any,
    frames_per_second: float,
    format: str = "srt",
    *,
    max_characters: int = 42,
    max_seconds: float = 7.0,
    max_lines: int = 2,
    min_seconds: float = 5 / 6,
    name: str | Sequence[str] | None = None,
) -> Any:
    """Gives a subtitle file's text or, for a batch, a list of them.

    Sentences that were not spoken are left out. If the aligned text was itself a subtitle file, its
    cues come back as they were, with new times.

    Args:
        out: the result of an `Aligner`, or of a `Decoder`, whose best text is used.
        frames_per_second: the model's rate, such as 50 for wav2vec2.
        format: `"srt"`, `"vtt"`, `"ass"`, `"json"`, Praat's `"textgrid"`, or `"ctm"`.
        max_characters: the width of a line, in which a Chinese character counts twice.
        max_seconds, max_lines: the limits of one cue.
        min_seconds: how long a cue stays at least, if the next one leaves room.
        name: the recording's name in a CTM, or one for each row. The default is the row's number.
    """
    arguments.check_choice("format", format, FORMATS)
    rate = _positive("frames_per_second", frames_per_second)
    if math.isinf(rate):
        raise ValueError("frames_per_second must be finite")
    if not 0 <= (min_seconds := arguments.as_float("min_seconds", min_seconds)) < math.inf:
        raise ValueError(f"min_seconds must be finite and at least 0, not {min_seconds!r}")
    limits = cues.Limits(
        int(_positive("max_characters", arguments.as_int("max_characters", max_characters))),
        _positive("max_seconds", max_seconds),
        int(_positive("max_lines", arguments.as_int("max_lines", max_lines))),
        min_seconds,
    )
    rows, texts = timed_words.rows_of(out), []
    for row, row_name in zip(rows, _names(name, len(rows)), strict=True):
        texts.append(_write(row, rate, format, limits, row_name))
        if timed_words.has_bad_frames(row):
            arguments.warn(
                f"The logits of row {len(texts) - 1} have NaN or inf, so its subtitles are empty "
                "or lack words."
            )
    return texts[0] if rows and rows[0] is out else texts
