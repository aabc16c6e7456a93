"""Finds the recordings in a folder, and the text of each."""

import hashlib
import mimetypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tf_ctc_ops._command.steps import say

# If a recording has several texts, the first of these wins.
_TEXT_SUFFIXES = ".txt", ".srt", ".vtt", ".ass", ".ssa", ".sbv", ".lrc", ".ttml", ".smi", ".sub"


class Source(NamedTuple):
    name: str  # The recording's path inside the folder.
    recording: Path
    text: Path | None

    @property
    def key(self) -> str:
        """Its clips' names start with this. A word such as "test" there would name a split."""
        return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:16]

    def stamp(self) -> list[int]:
        """It changes whenever the recording or the text does."""
        facts = [x.stat() for x in (self.recording, self.text) if x and x.exists()]
        return [number for x in facts for number in (x.st_size, x.st_mtime_ns)]


def _has_sound(path: Path) -> bool:
    from tf_ctc_ops.speech._media import Media

    try:
        return bool(Media(path))
    except (OSError, ValueError):
        return False


def _is_media_by_name(path: Path) -> bool:
    return (mimetypes.guess_type(path.name)[0] or "").startswith(("audio/", "video/"))


def _sources_among(paths: list[Path], root: Path) -> Iterator[Source]:
    """The paths have the same stem. Pictures and notes may be among them."""
    texts = [x for suffix in _TEXT_SUFFIXES for x in paths if x.suffix.lower() == suffix]
    others = [x for x in paths if x not in texts]
    recordings = [x for x in others if _is_media_by_name(x) or _has_sound(x)]
    if texts and not others:
        say(f"There is no recording for {texts[0]}")
    elif len(texts) > 1:
        say(f"Taking {texts[0]}, and not {', '.join(x.name for x in texts[1:])}")
    # Beside a text, a file that cannot be opened is most likely its damaged recording.
    for path in recordings or others[: len(texts[:1])]:
        yield Source(path.relative_to(root).as_posix(), path, texts[0] if texts else None)


def _raise(error: OSError) -> None:
    raise error


def sources_in(root: Path, output: Path) -> Iterator[Source]:
    """Goes through all subfolders but the output, and passes over what is hidden."""
    for parent, folders, names in os.walk(root, onerror=_raise):
        visible = (x for x in folders if not x.startswith("."))
        folders[:] = sorted(x for x in visible if Path(parent, x).resolve() != output.resolve())
        by_stem: dict[str, list[Path]] = {}
        for path in (Path(parent, x) for x in sorted(names) if not x.startswith(".")):
            by_stem.setdefault(path.stem, []).append(path)
        for paths in by_stem.values():
            yield from _sources_among(paths, root)
