"""The `ctc` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from tf_ctc_ops._command import clips, find, self_check, subtitles
from tf_ctc_ops.numpy._subtitles.clips import MIN_CONFIDENCE
from tf_ctc_ops.speech._model import DEFAULT_MODEL

_MEDIA_HELP, _TEXT_HELP = "any audio or video file", "the transcript as written, or a subtitle file"


def _add_model_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME",
        help="a Hugging Face CTC model, or its folder (default: %(default)s)",
    )
    add("--language", metavar="CODE", help="one of a multilingual model's languages, such as deu")
    add("--track", type=int, metavar="N", help="which of several sound tracks, counted from 0")
    add("--device", metavar="NAME", help="such as cpu or cuda:1 (default: a GPU if there is one)")


def _add_subtitle_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("media", type=Path, metavar="MEDIA", help=_MEDIA_HELP)
    add("text", type=Path, nargs="?", metavar="TEXT", help=_TEXT_HELP)
    for name, text in {
        "--output": "a .srt, .vtt, .ass, .json, .TextGrid or .ctm file, which is replaced "
        "(default: a new .srt beside MEDIA)",
        "--language-model": "an ARPA or KenLM file, for transcribing",
        "--hotwords": "a word or phrase on each line, for transcribing",
        "--decoder": "a file from Decoder.save, for transcribing",
    }.items():
        add(name, type=Path, metavar="FILE", help=text)
    add("--max-characters", type=int, default=42, metavar="N", help="in a line (default: 42)")
    add("--max-lines", type=int, default=2, metavar="N", help="in a cue (default: 2)")


def _add_clip_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "media",
        type=Path,
        metavar="MEDIA",
        help=f"{_MEDIA_HELP}, or a folder with each recording beside its text of the same stem",
    )
    add("text", type=Path, nargs="?", metavar="TEXT", help=_TEXT_HELP)
    add(
        "--output",
        type=Path,
        metavar="FOLDER",
        required=True,
        help="a new or empty folder, or that of a run which is to go on",
    )
    add(
        "--max-seconds",
        type=float,
        default=20,
        metavar="SECONDS",
        help="the longest clip (default: %(default)s)",
    )
    _add_threshold(command, MIN_CONFIDENCE, "keeps fewer clips with a wrong word")


def _add_find_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("media", type=Path, metavar="MEDIA", help=_MEDIA_HELP)
    command.add_argument("phrases", nargs="+", metavar="PHRASE", help="a word, or words in quotes")
    _add_threshold(command, 0.5, "gives fewer false hits")


def _add_threshold(command: argparse.ArgumentParser, default: float, gain: str) -> None:
    def probability(text: str) -> float:
        if not 0 <= float(text) <= 1:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
        return float(text)

    command.add_argument(
        "--min-confidence",
        type=probability,
        default=default,
        metavar="NUMBER",
        help=f"from 0 to 1; a higher one {gain}, and fewer right ones (default: %(default)s)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ctc")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module, add_options, text in (
        ("subtitles", subtitles, _add_subtitle_options, "write subtitles, with or without a text"),
        ("clips", clips, _add_clip_options, "cut recordings and their texts into a training set"),
        ("find", find, _add_find_options, "list the times at which words or phrases are spoken"),
    ):
        command = commands.add_parser(name, help=text)
        command.set_defaults(run=module.run)
        add_options(command)
        _add_model_options(command)
    commands.add_parser("check", help="print the build, and test each visible device")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.command == "check":
        return 0 if self_check.run() else 1
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"Warning: {message}", file=sys.stderr
        )
        try:
            return 0 if options.run(options) else 1
        except (ImportError, OSError, ValueError) as error:
            print(f"ctc {options.command}: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
