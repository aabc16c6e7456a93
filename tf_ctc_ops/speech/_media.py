"""Opens any audio or video file, and chooses one of its sound tracks."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from tf_ctc_ops._base import arguments
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.speech._reading import Reading, open_media


def _described(number: int, stream: Any) -> str:
    names = ", ".join(filter(None, [stream.language, stream.metadata.get("title")]))
    return f"{number} ({names})" if names else str(number)


class Media:
    """One sound track of a file.

    Attributes:
        sample_rate: the track's rate at its start.
        seconds: the duration that the file states, or None.
        remarks: which track was chosen, and what the last reading skipped or found missing.
    """

    def __init__(self, path: Path, track: int | None = None) -> None:
        self.path, self._choice = path, []
        with open_media(path) as container:
            if not (streams := list(container.streams.audio)):
                raise ValueError(f"{path} has no sound")
            listed = ", ".join(_described(*x) for x in enumerate(streams))
            if track is None:
                track = streams.index(container.streams.best("audio") or streams[0])
                if len(streams) > 1:
                    self._choice = [f"has the sound tracks {listed}. Track {track} was taken."]
            elif (track := arguments.as_int("track", track)) not in range(len(streams)):
                raise ValueError(f"{path} has no sound track {track}, but only {listed}")
            if not (streams[track].codec_context and streams[track].rate):
                raise ValueError(f"FFmpeg cannot decode sound track {track} of {path}")
            self._track, self.sample_rate = track, int(streams[track].rate)
            self.seconds = container.duration and container.duration / av.time_base
        self.remarks = self._choice

    def blocks(self, rate: int) -> Iterator[Array]:
        """Gives mono samples from the file's start on, with silence wherever its sound has gaps."""
        with contextlib.closing(Reading(self.path, self._track)) as reading:
            try:
                yield from reading.blocks(rate)
            except av.FFmpegError as error:
                raise ValueError(
                    f"FFmpeg cannot read the sound of {self.path}: {error.strerror}"
                ) from None
            self.remarks = self._choice + list(reading.remarks())
