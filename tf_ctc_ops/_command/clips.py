"""`ctc clips`, for one recording or for a folder of them."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._command import corpus, steps
from tf_ctc_ops._command.clip_folder import ClipFolder, Row
from tf_ctc_ops.numpy._subtitles import clips, timed_words
from tf_ctc_ops.speech import SpeechModel
from tf_ctc_ops.speech._model import check_extra
from tf_ctc_ops.speech._samples import clock, stretches

# A run goes on from an earlier one only if these options are the same.
_SETTINGS = "model", "language", "track", "max_seconds", "min_confidence"


def _row(clip: clips.Clip) -> Row:
    return {
        "text": clip.text,
        "start": round(clip.start, 3),
        "end": round(clip.end, 3),
        "confidence": float(f"{clip.confidence:.3g}"),
    }


def _unspoken(out: ctc.AlignedTranscript) -> Iterator[Row]:
    sentences = timed_words.sentences_in_frames(out)
    for words in (x.words for x in sentences):
        if any(x.is_speech for x in words) and not any(x.is_spoken for x in words):
            yield {"text": timed_words.text_of(words), "reason": "it was not spoken"}


def _cut(
    source: corpus.Source, model: SpeechModel, options: argparse.Namespace
) -> tuple[list[Row], list[Row]]:
    """Returns the rows of the clips to keep, and of what is dropped."""
    if not source.text:
        raise ValueError("there is no text with the same stem beside it")
    text, aligner = steps.read_transcript(source.text), ctc.Aligner(model.vocabulary)
    logits, rate = model.listen(source.recording, track=options.track), model.frames_per_second
    out = steps.align(aligner, logits, text, rate)
    kept, dropped = [], list(_unspoken(out))
    for clip in clips.clips_of(aligner, logits, out, rate, options.max_seconds):
        if reason := clip.reason_to_drop(options.min_confidence):
            steps.say(f"Dropped the clip at {clock(clip.start)}, since {reason}: {clip.text}")
            dropped.append(_row(clip) | {"reason": reason})
        else:
            kept.append(_row(clip))
    return kept, dropped


def _store(
    folder: ClipFolder, source: corpus.Source, rows: tuple[list[Row], list[Row]], track: int | None
) -> None:
    from tf_ctc_ops.speech._media import Media

    (kept, dropped), media = rows, Media(source.recording, track)
    rate = media.sample_rate
    ranges = [(round(x["start"] * rate), int(x["end"] * rate)) for x in kept]
    folder.add(source, kept, stretches(media.blocks(rate), ranges), rate, dropped)


def _folder_for(options: argparse.Namespace) -> ClipFolder:
    settings = {name: getattr(options, name) for name in _SETTINGS}
    return ClipFolder(options.output, settings | {"media": str(options.media.resolve())})


def _cut_file(options: argparse.Namespace) -> None:
    source = corpus.Source(options.media.name, options.media, options.text)
    steps.read_transcript(options.text)
    folder, model = _folder_for(options), steps.load_model(options)
    rows = _cut(source, model, options)
    if not rows[0]:
        raise ValueError(
            "no clip agrees with its text and fits in --max-seconds, so nothing was written"
        )
    with folder.opened([source]) as pending:
        if pending:
            _store(folder, source, rows, options.track)
        steps.say(folder.summary())


def _cut_folder(options: argparse.Namespace) -> bool:
    folder, failures = _folder_for(options), []
    check_extra()
    sources = list(corpus.sources_in(options.media, options.output))
    if not any(x.text for x in sources):
        raise ValueError(f"{options.media} has no recording beside a text of the same stem")
    with folder.opened(sources) as pending:
        if len(pending) < len(sources):
            steps.say(f"An earlier run did {len(sources) - len(pending)} of the recordings")
        model = None
        for number, source in enumerate(pending, 1):
            model = model or steps.load_model(options)
            steps.say(f"[{number}/{len(pending)}] {source.name}")
            # A failure to write is not the recording's fault, so it ends the run.
            try:
                rows = _cut(source, model, options)
            except (OSError, ValueError) as error:
                failures.append(f"Skipped {source.name}: {error}")
                steps.say(failures[-1])
                folder.add_failure(source, str(error))
            else:
                _store(folder, source, rows, options.track)
        steps.say(folder.summary())
        if failures:
            steps.say(
                "\n".join([f"{len(failures)} of {len(sources)} recordings failed:", *failures])
            )
        return not failures and folder.has_clips()


def _check_paths(media: Path, text: Path | None) -> None:
    media.stat()
    if media.is_dir() and text:
        raise ValueError("a FOLDER takes no TEXT: each recording has its text beside it")
    if not media.is_dir() and not text:
        raise ValueError(f"{media} is one recording, so it needs its TEXT")


def run(options: argparse.Namespace) -> bool:
    if not options.max_seconds > 0:
        raise ValueError(f"--max-seconds must be above 0, not {options.max_seconds}")
    _check_paths(options.media, options.text)
    if options.media.is_dir():
        return _cut_folder(options)
    _cut_file(options)
    return True
