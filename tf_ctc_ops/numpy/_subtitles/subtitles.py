"""Writes timed words as SubRip, WebVTT or CTM."""

import dataclasses
import html
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tf_ctc_ops._base import arguments
from tf_ctc_ops.numpy._subtitles import timed_words
from tf_ctc_ops.numpy._subtitles.timed_words import TimedWord

FORMATS = ("srt", "vtt", "ctm")
PAUSE_SECONDS = 1.0  # A longer pause always ends a cue.

# SubRip has no escapes. Its readers take "<i>" and "{\an8}" for styles, "&lt;" for an entity, "\N"
# for a line break and "-->" for a line of times. An invisible word joiner keeps each as text.
_SUBRIP_MARKUP = re.compile(
    r"(?<=<)(?= *[/\w])|(?<=\{)(?=\\|\w:)|(?<=&)(?=#?\w+;)|(?<=\\)(?=[Nnh])|(?<=--)(?=>)"
)


@dataclasses.dataclass
class _Cue:
    text: str
    start: int  # Both times are in milliseconds.
    end: int


def _text_of(words: Sequence[TimedWord]) -> str:
    return "".join(" " * word.follows_space + word.text for word in words).lstrip(" ")


def _sentences(words: list[TimedWord]) -> Iterator[list[TimedWord]]:
    """Gives the spoken words of each sentence, with any free-standing punctuation beside them."""
    kept: list[TimedWord] = []
    waiting: list[TimedWord] = []  # Punctuation that leads up to the next word.
    after_spoken = dropped_space = False
    for word in words:
        if word.start >= 0:
            follows_space = (waiting or [word])[0].follows_space or dropped_space
            text = _text_of([*waiting, word])
            kept.append(dataclasses.replace(word, text=text, follows_space=follows_space))
            waiting, after_spoken, dropped_space = [], True, False
        elif any(map(str.isalnum, word.text)):
            waiting, after_spoken = [], False
            dropped_space |= word.follows_space
        elif after_spoken:
            kept[-1].text = _text_of([kept[-1], word])
        else:
            waiting.append(word)
        if word.ends_sentence:
            yield kept
            kept, waiting, after_spoken = [], [], False
    yield kept


def _cut(
    words: list[TimedWord], max_characters: int, max_frames: float, pause_frames: float
) -> list[list[TimedWord]]:
    """Cuts a sentence into the fewest cues that fit, at the best places for a reader.

    Those are after punctuation and at pauses, and leave cues of about the same length.
    """
    # For the first `n` words: the number of cues, their badness, and where the last one starts.
    best = [(0, 0.0, 0)]
    for end in range(1, len(words) + 1):
        last = words[end - 1]
        gap = words[end].start - last.end if end < len(words) else 0
        reward = min(gap / pause_frames, 1) + (not last.text[-1].isalnum()) / 2
        options, characters = [], len(last.text)
        for begin in range(end - 1, -1, -1):
            count, badness, _ = best[begin]
            options.append(
                (count + 1, badness + (characters / max_characters) ** 2 - reward, begin)
            )
            earlier = words[begin - 1]
            characters += words[begin].follows_space + len(earlier.text)
            if (
                characters > max_characters
                or last.end - earlier.start > max_frames
                or words[begin].start - earlier.end > pause_frames
            ):
                break
        best.append(min(options))
    cues, end = [], len(words)
    while end:
        cues.append(words[best[end][2] : end])
        end = best[end][2]
    return cues[::-1]


def _cues(
    words: list[TimedWord], rate: float, max_characters: int, max_seconds: float
) -> list[_Cue]:
    cues: list[_Cue] = []
    for sentence in _sentences(words):
        for part in _cut(sentence, max_characters, max_seconds * rate, PAUSE_SECONDS * rate):
            # Two words share their frames if one token spells both.
            start = max(round(1000 * part[0].start / rate), cues[-1].start + 1 if cues else 0)
            end = min(round(1000 * part[-1].end / rate), start + 1000 * max_seconds)
            if cues:
                cues[-1].end = min(cues[-1].end, start)
            cues.append(_Cue(_text_of(part), start, max(int(end), start + 1)))
    return cues


def _times(cue: _Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{x // 3600000:02}:{x // 60000 % 60:02}:{x // 1000 % 60:02}{decimal_mark}{x % 1000:03}"
        for x in (cue.start, cue.end)
    )


def _subrip(cues: list[_Cue]) -> str:
    texts = (_SUBRIP_MARKUP.sub("\N{WORD JOINER}", cue.text) for cue in cues)
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{text}\n\n"
        for number, (cue, text) in enumerate(zip(cues, texts, strict=True), 1)
    )


def _webvtt(cues: list[_Cue]) -> str:
    blocks = (f"{_times(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues)
    return "WEBVTT\n\n" + "".join(blocks)


def _ctm(words: list[TimedWord], rate: float, row: int) -> str:
    return "".join(
        f"{row} 1 {x.start / rate:.3f} {(x.end - x.start) / rate:.3f} {x.text} {x.confidence:.3f}\n"
        for x in words
        if x.start >= 0
    )


def _positive(name: str, value: float) -> float:
    number = arguments.as_float(name, value)
    if not number > 0:
        raise ValueError(f"{name} must be above 0, not {value!r}")
    return number


def to_subtitles(
    out: Any,
    frames_per_second: float,
    format: str = "srt",
    *,
    max_characters: int = 42,
    max_seconds: float = 7.0,
) -> Any:
    """Gives a subtitle file's text or, for a batch, a list of them.

    Words that were not spoken are left out.

    A cue is one line. It ends with its sentence, at a pause of over a second, and before it would
    pass either limit. A word that is longer than `max_characters` gets a cue of its own.

    Args:
        out: the result of an `Aligner`, or of a `Decoder`, whose best text is used.
        frames_per_second: the model's rate, such as 50 for wav2vec2.
        format: `"srt"`, `"vtt"` or `"ctm"`. CTM has a line for each word, and names a recording
            by the number of its row.
        max_characters, max_seconds: the limits of one cue.
    """
    arguments.check_choice("format", format, FORMATS)
    rate = _positive("frames_per_second", frames_per_second)
    if math.isinf(rate):
        raise ValueError("frames_per_second must be finite")
    max_characters = arguments.as_int("max_characters", max_characters)
    _positive("max_characters", max_characters)
    max_seconds = _positive("max_seconds", max_seconds)
    results = timed_words.rows_of(out)
    rows = list(map(timed_words.words_of, results))
    if format == "ctm":
        texts = [_ctm(words, rate, row) for row, words in enumerate(rows)]
    else:
        write = _subrip if format == "srt" else _webvtt
        texts = [write(_cues(words, rate, max_characters, max_seconds)) for words in rows]
    return texts[0] if results and results[0] is out else texts
