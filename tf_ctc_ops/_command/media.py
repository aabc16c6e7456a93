"""Reads the sound of any audio or video file, a block at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from tf_ctc_ops._base.arrays import Array


class Media:
    """
    Attributes:
        seconds: the duration that the file states, or None.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            if not container.streams.audio:
                raise ValueError(f"{path} has no sound")
            self.sample_rate: int = container.streams.best("audio").rate
            self.seconds = container.duration and container.duration / av.time_base

    def _open(self) -> Any:
        self.path.open("rb").close()
        try:
            # An absolute path is never taken for a URL, and neither is anything in a playlist.
            options = {"protocol_whitelist": "file"}
            return av.open(str(self.path.resolve()), options=options, metadata_errors="ignore")
        except av.FFmpegError as error:
            raise ValueError(f"{self.path} is not audio or video: {error.strerror}") from None

    def blocks(self, rate: int) -> Iterator[Array]:
        """Gives mono samples from the file's start on, with silence wherever its sound has gaps."""
        with self._open() as container:
            stream, graph = container.streams.best("audio"), av.filter.Graph()
            graph.link_nodes(
                graph.add_abuffer(template=stream),
                graph.add("asetpts", f"PTS-{(container.start_time or 0) / av.time_base}/TB"),
                graph.add("aresample", f"{rate}:async=1:first_pts=0:rematrix_maxval=1"),
                graph.add("aformat", "sample_fmts=flt:channel_layouts=mono"),
                graph.add("abuffersink"),
            ).configure()
            try:
                for frame in container.decode(stream):
                    yield from _filtered(graph, frame)
                yield from _filtered(graph, None)
            except av.FFmpegError as error:
                raise ValueError(f"the sound of {self.path} is damaged: {error.strerror}") from None


def _filtered(graph: Any, frame: Any) -> Iterator[Array]:
    graph.push(frame)
    while True:
        try:
            yield graph.pull().to_ndarray()[0]
        except (BlockingIOError, EOFError):
            return


def stretches(blocks: Iterator[Array], ranges: Iterable[tuple[int, int]]) -> Iterator[Array]:
    """Cuts out ranges of samples whose starts rise. They are shorter past the sound's end."""
    held, first = np.zeros(0, np.float32), 0
    for start, end in ranges:
        parts, last = [held], first + len(held)
        while last < end and (block := next(blocks, None)) is not None:
            if last <= start:
                parts, first = [], last
            parts.append(block)
            last += len(block)
        held = np.concatenate(parts)
        held, first = held[start - first :], min(start, last)
        yield held[: end - start]
