"""`ctc subtitles`. All that can fail is checked before the model listens."""

import argparse
from pathlib import Path
from typing import Any

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import files
from tf_ctc_ops._command import steps
from tf_ctc_ops.numpy._subtitles.subtitles import FORMATS
from tf_ctc_ops.speech import SpeechModel


def _output_of(options: argparse.Namespace) -> Path:
    output = options.output or options.media.with_suffix(".srt")
    if output.suffix[1:].lower() not in FORMATS:
        raise ValueError(f"{output} must end in one of {', '.join(f'.{x}' for x in FORMATS)}")
    if not output.parent.is_dir():
        raise ValueError(f"there is no folder {output.parent}")
    given = options.media, options.text, options.hotwords, options.decoder, options.language_model
    inputs = [x for x in given if x and x.exists()]
    if output.is_dir() or (output.exists() and any(map(output.samefile, inputs))):
        raise ValueError(f"{output} is an input or a folder; name another file with --output")
    if output.exists() and not options.output:
        raise ValueError(f"{output} exists; name it with --output to replace it")
    return output


def _check_choices(options: argparse.Namespace) -> None:
    if options.text and (options.language_model or options.hotwords or options.decoder):
        raise ValueError(
            "--decoder, --language-model and --hotwords are for transcribing, without a TEXT"
        )
    if options.decoder and options.language_model:
        raise ValueError("a --decoder has its own language model; leave out --language-model")
    if min(options.max_characters, options.max_lines) < 1:
        raise ValueError("--max-characters and --max-lines must be at least 1")


def _decoder_options(options: argparse.Namespace) -> dict[str, Any]:
    given: dict[str, Any] = {}
    if options.language_model:
        given["language_model"] = ctc.LanguageModel.from_file(options.language_model)
    if options.hotwords:
        lines = files.split_lines(steps.read_text(options.hotwords))
        given["hotwords"] = list(filter(str.strip, lines))
    return given


def _check_tokens(decoder: ctc.Decoder, model: SpeechModel) -> None:
    saved, own = decoder.vocabulary, model.vocabulary
    if (saved.blank_index, saved._spellings()) != (own.blank_index, own._spellings()):
        raise ValueError("the --decoder has other tokens than the model; name its own --model")


def run(options: argparse.Namespace) -> bool:
    _check_choices(options)
    output, given = _output_of(options), _decoder_options(options)
    text = options.text and steps.read_transcript(options.text)
    decoder = options.decoder and ctc.Decoder.load(options.decoder)
    model = steps.load_model(options)
    if decoder:
        _check_tokens(decoder, model)
    elif not text:
        decoder, given = model.decoder(**given), {}
    logits, rate = model.listen(options.media, track=options.track), model.frames_per_second
    if text:
        out = steps.align(ctc.Aligner(model.vocabulary), logits, text, rate)
    elif not ctc.to_subtitles(out := decoder(logits, **given), rate):
        raise ValueError(f"the model heard no speech in {options.media}")
    content = ctc.to_subtitles(
        out,
        rate,
        output.suffix[1:].lower(),
        max_characters=options.max_characters,
        max_lines=options.max_lines,
        name=options.media.stem,
    )
    files.write_file(output, [content.encode()])
    steps.say(f"Wrote {output}")
    return True
