"""The `ctc` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from tf_ctc_ops._command import self_check, speech_commands
from tf_ctc_ops.numpy._subtitles import clips

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ctc")
    commands = parser.add_subparsers(dest="command", required=True)
    subtitles = commands.add_parser(
        "subtitles", help="write subtitles, from a text or by transcribing"
    )
    cutting = commands.add_parser("clips", help="cut a recording and its text into a training set")
    commands.add_parser("check", help="print the build, and test each visible device")
    for command, texts in (subtitles, "?"), (cutting, None):
        command.add_argument("media", type=Path, metavar="MEDIA", help="any audio or video file")
        command.add_argument(
            "text",
            type=Path,
            nargs=texts,
            metavar="TEXT",
            help="the transcript as written, or a subtitle file",
        )
        command.add_argument(
            "--model",
            default=DEFAULT_MODEL,
            metavar="NAME",
            help="a Hugging Face CTC model, or its folder (default: %(default)s)",
        )
    subtitles.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="a .srt, .vtt, .ass, .json, .TextGrid or .ctm file, which is replaced "
        "(default: a new .srt beside MEDIA)",
    )
    subtitles.add_argument(
        "--language-model",
        type=Path,
        metavar="FILE",
        help="an ARPA or KenLM file, for transcribing",
    )
    subtitles.add_argument(
        "--hotwords",
        type=Path,
        metavar="FILE",
        help="a word or phrase on each line, for transcribing",
    )
    cutting.add_argument(
        "--output", type=Path, metavar="FOLDER", required=True, help="a new or empty folder"
    )
    cutting.add_argument(
        "--max-seconds",
        type=float,
        default=20,
        metavar="SECONDS",
        help="the longest clip (default: %(default)s)",
    )
    cutting.add_argument(
        "--min-confidence",
        type=float,
        default=clips.MIN_CONFIDENCE,
        metavar="NUMBER",
        help="from 0 to 1; a higher one keeps fewer clips with a wrong word, "
        "and fewer right ones (default: %(default)s)",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.command == "check":
        return 0 if self_check.run() else 1
    run = (
        speech_commands.write_clips
        if options.command == "clips"
        else speech_commands.write_subtitles
    )
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"Warning: {message}", file=sys.stderr
        )
        try:
            run(options)
        except (ImportError, OSError, ValueError) as error:
            print(f"ctc {options.command}: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
    return 0
