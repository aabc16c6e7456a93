"""The steps that the commands for speech share."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import files
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._subtitles import other_formats, sources, timed_words
from tf_ctc_ops.speech import SpeechModel
from tf_ctc_ops.speech._model import check_extra
from tf_ctc_ops.speech._samples import clock

# A text does not belong to a recording if less than this share of both was matched.
_LEAST_MATCH = 0.2


def say(message: str) -> None:
    print(message, file=sys.stderr)


def read_text(path: Path) -> str:
    if not (text := files.read_text(path)).strip():
        raise ValueError(f"{path} has no text")
    return text


def read_transcript(path: Path) -> str:
    """Refuses a format that cannot be aligned, which the aligner would do only after listening."""
    text = read_text(path)
    if name := other_formats.structure_of(sources.as_alignable(text)):
        raise ValueError(f"{path} is in the format {name}; convert it to plain text or subtitles")
    return text


def load_model(options: argparse.Namespace) -> SpeechModel:
    """Loading takes seconds, so a recording that cannot be opened is refused first."""
    check_extra()
    from tf_ctc_ops.speech._media import Media

    if not (options.command == "clips" and options.media.is_dir()):
        Media(options.media, options.track)
    return SpeechModel(options.model, language=options.language, device=options.device)


def _mismatches(
    out: ctc.AlignedTranscript, sentences: list[timed_words.Sentence], rate: float
) -> Iterator[str]:
    for sentence in sentences:
        words = [x for x in sentence.words if x.is_speech]
        missing = [x for x in words if not x.is_spoken]
        if len(missing) == len(words) > 0:
            yield f"Not spoken: {timed_words.text_of(sentence.words)}"
        elif missing:
            start = next(x.start for x in words if x.is_spoken) / rate
            yield f"Not heard in the sentence at {clock(start)}: {timed_words.text_of(missing)}"
    for span in out.extra:
        times = clock(span.start / rate), clock(span.end / rate)
        yield f"Not in the text: the speech from {' to '.join(times)}"


def align(aligner: ctc.Aligner, logits: Array, text: str, rate: float) -> ctc.AlignedTranscript:
    """Also says what did not match."""
    out = aligner(logits, text)
    sentences = timed_words.sentences_in_frames(out)
    has_cues = any(x.cue for x in sentences)
    sentences = [x for x in sentences if x.cue or not has_cues]
    for line in _mismatches(out, sentences, rate):
        say(line)
    words = [x for y in sentences for x in y.words if x.is_speech]
    placed = [x for x in words if x.is_spoken]
    say(f"Placed {len(placed)} of {len(words)} words")
    matched, extra = (sum(x.end - x.start for x in spans) for spans in (placed, out.extra))
    # A few cues are enough to retime a subtitle file.
    share = 0 if has_cues else _LEAST_MATCH
    if len(placed) <= share * len(words) and matched <= share * (matched + extra):
        raise ValueError(
            "almost nothing matched, so nothing was written. Does the text belong to the "
            "recording, and is the model for its language?"
        )
    return out
