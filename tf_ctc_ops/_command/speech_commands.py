"""`ctc subtitles` and `ctc clips`. All that can fail is checked before the model listens."""

import argparse
import importlib.util
import json
import sys
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import files, versions
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._subtitles import clips, other_formats, sources, timed_words
from tf_ctc_ops.numpy._subtitles.subtitles import FORMATS

# A text does not belong to a recording if less than this share of both was matched.
_LEAST_MATCH = 0.2


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _check_extra() -> None:
    modules = "av", "pysubs2", "torch", "transformers"
    if missing := [x for x in modules if not importlib.util.find_spec(x)]:
        raise ImportError(f"this needs the subtitles extra: pip install {' '.join(missing)}")
    versions.require("transformers")


def _read_text(path: Path) -> str:
    if not (text := files.read_text(path)).strip():
        raise ValueError(f"{path} has no text")
    return text


def _read_transcript(path: Path) -> str:
    """Refuses a format that cannot be aligned, which the aligner would do only after listening."""
    text = _read_text(path)
    if name := other_formats.structure_of(sources.as_alignable(text)):
        raise ValueError(f"{path} is in the format {name}; convert it to plain text or subtitles")
    return text


def _clock(seconds: float) -> str:
    tenths = round(10 * seconds)
    return f"{tenths // 36000}:{tenths // 600 % 60:02}:{tenths % 600 / 10:04.1f}"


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
            yield f"Not heard in the sentence at {_clock(start)}: {timed_words.text_of(missing)}"
    for span in out.extra:
        times = _clock(span.start / rate), _clock(span.end / rate)
        yield f"Not in the text: the speech from {' to '.join(times)}"


def _align(aligner: ctc.Aligner, logits: Array, text: str, rate: float) -> ctc.AlignedTranscript:
    """Also says what did not match."""
    out = aligner(logits, text)
    sentences = timed_words.sentences_in_frames(out)
    has_cues = any(x.cue for x in sentences)
    sentences = [x for x in sentences if x.cue or not has_cues]
    for line in _mismatches(out, sentences, rate):
        _say(line)
    words = [x for y in sentences for x in y.words if x.is_speech]
    placed = [x for x in words if x.is_spoken]
    _say(f"Placed {len(placed)} of {len(words)} words")
    matched, extra = (sum(x.end - x.start for x in spans) for spans in (placed, out.extra))
    # A few cues are enough to retime a subtitle file.
    share = 0 if has_cues else _LEAST_MATCH
    if len(placed) <= share * len(words) and matched <= share * (matched + extra):
        raise ValueError(
            "almost nothing matched, so nothing was written. Does the text belong to the "
            "recording, and is the model for its language?"
        )
    return out


def _output_of(options: argparse.Namespace) -> Path:
    output = options.output or options.media.with_suffix(".srt")
    if output.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"{output} must end in one of {', '.join(f'.{x}' for x in FORMATS)}")
    if not output.parent.is_dir():
        raise ValueError(f"there is no folder {output.parent}")
    inputs = [x for x in (options.media, options.text, options.hotwords) if x and x.exists()]
    if output.is_dir() or (output.exists() and any(map(output.samefile, inputs))):
        raise ValueError(f"{output} is an input or a folder; name another file with --output")
    if output.exists() and not options.output:
        raise ValueError(f"{output} exists; name it with --output to replace it")
    return output


def _decoder_options(options: argparse.Namespace) -> dict[str, Any]:
    given: dict[str, Any] = {}
    if options.text and (options.language_model or options.hotwords):
        raise ValueError("--language-model and --hotwords are for transcribing, without a TEXT")
    if options.language_model:
        given["language_model"] = ctc.LanguageModel.from_file(options.language_model)
    if options.hotwords:
        given["hotwords"] = list(filter(str.strip, files.split_lines(_read_text(options.hotwords))))
    return given


def write_subtitles(options: argparse.Namespace) -> None:
    output, given = _output_of(options), _decoder_options(options)
    text = options.text and _read_transcript(options.text)
    _check_extra()
    from tf_ctc_ops._command.media import Media

    recording = Media(options.media)
    from tf_ctc_ops._command.speech_model import SpeechModel, folder_of

    folder = folder_of(options.model, not text and not options.language_model)
    reader: Any = (
        ctc.Aligner(ctc.Vocabulary.from_file(folder))
        if text
        else ctc.Decoder.from_folder(folder, **given)
    )
    model = SpeechModel(options.model)
    logits, rate = model.listen(recording), model.frames_per_second
    out = _align(reader, logits, text, rate) if text else reader(logits)
    if not text and not ctc.to_subtitles(out, rate):
        raise ValueError(f"the model heard no speech in {options.media}")
    content = ctc.to_subtitles(out, rate, output.suffix[1:].lower(), name=options.media.stem)
    files.write_file(output, [content.encode()])
    _say(f"Wrote {output}")


def _write_wave(path: Path, samples: Array, rate: int) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, len(samples), "NONE", ""))
        file.writeframes(
            np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16).tobytes()
        )


def write_clips(options: argparse.Namespace) -> None:
    folder, text = options.output, _read_transcript(options.text)
    if not options.max_seconds > 0:
        raise ValueError(f"--max-seconds must be above 0, not {options.max_seconds}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists; name a new or empty folder")
    _check_extra()
    from tf_ctc_ops._command.media import Media, stretches

    recording = Media(options.media)
    from tf_ctc_ops._command.speech_model import SpeechModel, folder_of

    aligner = ctc.Aligner(ctc.Vocabulary.from_file(folder_of(options.model, False)))
    model = SpeechModel(options.model)
    logits, rate = model.listen(recording), model.frames_per_second
    found = clips.clips_of(
        aligner, logits, _align(aligner, logits, text, rate), rate, options.max_seconds
    )
    kept = [clip for clip in found if clip.confidence >= options.min_confidence]
    for clip in found:
        if clip.confidence < options.min_confidence:
            _say(f"Dropped the clip at {_clock(clip.start)}: {clip.text}")
    if not kept:
        raise ValueError(
            "no clip agrees with its text and fits in --max-seconds, so nothing was written"
        )
    folder.mkdir(parents=True, exist_ok=True)
    samples_per_second = recording.sample_rate
    lines: list[str] = []
    ranges = [(round(x.start * samples_per_second), int(x.end * samples_per_second)) for x in kept]
    for clip, samples in zip(
        kept, stretches(recording.blocks(samples_per_second), ranges), strict=True
    ):
        # datasets would take a word such as "test" in a file's name for the name of a split.
        name = f"{len(lines) + 1:06}.wav"
        _write_wave(folder / name, samples, samples_per_second)
        facts = {
            "start": round(clip.start, 3),
            "end": round(clip.end, 3),
            "confidence": float(f"{clip.confidence:.3g}"),
        }
        lines.append(
            json.dumps({"file_name": name, "text": clip.text, **facts}, ensure_ascii=False)
        )
    files.write_file(folder / "metadata.jsonl", [f"{line}\n".encode() for line in lines])
    length = _clock(sum(clip.end - clip.start for clip in kept))
    _say(f"Wrote {len(kept)} of {len(found)} clips to {folder}, {length} in all")
