"""The folder that `ctc clips` writes. A run may stop at any point, and the next goes on from there.

A recording's clips are written first, and then its rows. Once those are on the disk, it gets its
line in the journal. Whatever belongs to no line of the journal is removed before a run starts.
"""

import contextlib
import json
import os
import re
import wave
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from tf_ctc_ops._base import files
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._command.corpus import Source
from tf_ctc_ops.speech._samples import clock

Row = dict[str, Any]

_KEPT, _DROPPED, _JOURNAL, _LOCK = "metadata.jsonl", "dropped.jsonl", ".journal", ".lock"
_JOURNAL_FORMAT = 1
_CLIP_NAME = re.compile(r"([0-9a-f]{16})-\d+\.wav")


def _line(row: Row) -> bytes:
    # A file's name that is not UTF-8 becomes JSON's escapes.
    return f"{json.dumps(row, ensure_ascii=False)}\n".encode(errors="backslashreplace")


@contextlib.contextmanager
def _durably(path: Path, mode: str) -> Iterator[IO[bytes]]:
    with path.open(mode) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _write_wave(path: Path, samples: Array, rate: int) -> None:
    with _durably(path, "wb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, rate, len(samples), "NONE", ""))
        sound.writeframes(np.clip(np.rint(samples * 32768), -32768, 32767).astype("h").tobytes())


class ClipFolder:
    """The constructor refuses a folder that holds anything but the clips of the same settings."""

    def __init__(self, path: Path, settings: Row) -> None:
        self._path, self._settings = path, settings
        is_ours = (path / _JOURNAL).exists()
        if path.exists() and not is_ours and (path.is_file() or {*os.listdir(path)} - {_LOCK}):
            raise ValueError(f"{path} exists; name a new or empty folder")
        for entry in self._rows(_JOURNAL):
            if entry["format"] > _JOURNAL_FORMAT:
                raise ValueError(f"a newer release wrote {path}; upgrade tf_ctc_ops")
            changed = {k: v for k, v in entry["settings"].items() if v != settings.get(k)}
            if changed and self.has_clips():
                raise ValueError(
                    f"{path} has the clips of a run with {changed}; "
                    "repeat that run, or name a new or empty folder"
                )

    def _rows(self, name: str) -> Iterator[Row]:
        """Passes over a last line that a stopped run left unfinished."""
        with contextlib.suppress(FileNotFoundError), (self._path / name).open("rb") as file:
            for number, line in enumerate(filter(bytes.strip, file), 1):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    if line.endswith(b"\n"):
                        raise ValueError(f"{file.name}, row {number}: {error}") from None

    def _append(self, name: str, rows: Iterable[Row]) -> None:
        with _durably(self._path / name, "ab") as file:
            file.writelines(map(_line, rows))

    def _keep_only(self, finished: Sequence[Row]) -> None:
        keys, sources = ({x[field] for x in finished} for field in ("key", "source"))
        self._replace(_JOURNAL, finished)
        for name in os.listdir(self._path):
            if (match := _CLIP_NAME.fullmatch(name)) and match[1] not in keys:
                (self._path / name).unlink()
        for name in _KEPT, _DROPPED:
            # A row without a source is the user's own.
            rows = (x for x in self._rows(name) if "source" not in x or x["source"] in sources)
            self._replace(name, rows)

    def _replace(self, name: str, rows: Iterable[Row]) -> None:
        path, content = self._path / name, b"".join(map(_line, rows))
        path.touch()
        if (old := path.read_bytes()) == content:
            return
        # Unlike a new file, this needs no room on a full disk.
        if old.startswith(content):
            os.truncate(path, len(content))
        else:
            files.write_file(path, [content])

    def _still_finished(self) -> list[Row]:
        """A recording that was removed keeps its clips. A modified or renamed one does not."""
        stamps = set(map(tuple, self._stamps.values()))

        def is_current(entry: Row) -> bool:
            if entry["source"] in self._stamps:
                return entry["stamp"] == self._stamps[entry["source"]]
            return tuple(entry["stamp"]) not in stamps

        return [
            x for x in self._rows(_JOURNAL) if x["settings"] == self._settings and is_current(x)
        ]

    @contextlib.contextmanager
    def opened(self, sources: Sequence[Source]) -> Iterator[list[Source]]:
        """Gives the sources that are still to do, and keeps other runs out."""
        import filelock

        self._path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._path / _LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another run is writing to {self._path}") from None
        with lock:
            self._stamps = {x.name: x.stamp() for x in sources}
            finished = self._still_finished()
            self._keep_only(finished)
            names = {x["source"] for x in finished}
            try:
                yield [x for x in sources if x.name not in names]
            except BaseException:
                # This leaves a set that loads.
                with contextlib.suppress(OSError):
                    self._keep_only(list(self._rows(_JOURNAL)))
                raise

    def add(
        self,
        source: Source,
        kept: list[Row],
        sounds: Iterator[Array],
        rate: int,
        dropped: list[Row],
    ) -> None:
        names = [f"{source.key}-{i:05}.wav" for i in range(1, len(kept) + 1)]
        for name, samples in zip(names, sounds, strict=True):
            _write_wave(self._path / name, samples, rate)
        origin = {"source": source.name}
        self._append(
            _KEPT, [{"file_name": x, **y, **origin} for x, y in zip(names, kept, strict=True)]
        )
        self._append(_DROPPED, [origin | row for row in dropped])
        facts = {"key": source.key, "stamp": self._stamps[source.name], "settings": self._settings}
        self._append(_JOURNAL, [{"format": _JOURNAL_FORMAT, **origin, **facts}])

    def add_failure(self, source: Source, reason: str) -> None:
        """It gets no line in the journal, so the next run tries it again."""
        self._append(_DROPPED, [{"source": source.name, "reason": reason}])

    def has_clips(self) -> bool:
        return any(self._rows(_KEPT))

    def summary(self) -> str:
        lengths = [x["end"] - x["start"] for x in self._rows(_KEPT)]
        dropped = sum(1 for _ in self._rows(_DROPPED))
        return (
            f"{self._path} has {len(lengths)} clips, {clock(sum(lengths))} in all. "
            f"What was left out is in {_DROPPED}, which has {dropped} rows."
        )
