"""Decodes one sound track as FFmpeg plays it, and notes what is wrong with the file."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.speech._mixing import Mixer
from tf_ctc_ops.speech._samples import clock, silence
from tf_ctc_ops.speech._timeline import TOLERANCE, Timeline

# An index or tags may follow a file's last packet, but they are not both this large a share of
# the file and this many bytes.
_UNREAD_SHARE, _UNREAD_BYTES = 0.2, 32_000
# A stated length may be off by this many seconds.
_LENGTH_TOLERANCE = 0.5
# FFmpeg may stop at the end of a joined file's first part. In these formats, the next part can be
# opened from there.
_JOINABLE = "ogg", "wav"
# FFmpeg reads these in pieces of its own size, and calls a short last piece corrupt if the file
# was written into a pipe.
_WITHOUT_PACKETS = "au", "wav"
_LARGEST_OGG_PAGE = 65_307
# These are AVFMT_GENERIC_INDEX and AVFMT_TS_DISCONT, whose names in PyAV differ by release.
_HAS_NO_INDEX, _CLOCK_MAY_JUMP = 0x100, 0x200
# FFmpeg looks this far for sound that starts after the picture, in microseconds and in bytes.
_PROBING = {"analyzeduration": "120000000", "probesize": "100000000"}


def open_media(path: Path) -> Any:
    path.open("rb").close()
    try:
        # An absolute path is never taken for a URL, and neither is anything in a playlist.
        options = {"protocol_whitelist": "file", **_PROBING}
        return av.open(str(path.resolve()), options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise ValueError(f"{path} is not audio or video: {error.strerror}") from None


def _open_rest(path: Path, start: int, format: str) -> Any:
    """Opens what follows a byte as a file of its own, or returns None if that has no sound."""
    with contextlib.suppress(av.FFmpegError):
        name = f"subfile,,start,{start},end,0,,:{path.resolve()}"
        rest = av.open(name, format=format, metadata_errors="ignore")
        if rest.streams.audio:
            return rest
        rest.close()
    return None


def _is_cut_wave(path: Path) -> bool:
    """FFmpeg ignores a WAV file's stated size if the file is smaller."""
    with path.open("rb") as file:
        head = file.read(8)
    # A program that writes into a pipe states a size of about 2 or 4 GiB.
    size = int.from_bytes(head[4:], "little")
    return head[:4] == b"RIFF" and path.stat().st_size < size and -size % (1 << 31) > 1 << 17


def _is_cut_ogg(path: Path) -> bool:
    """FFmpeg ignores a last page that is smaller than its header states."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LARGEST_OGG_PAGE, 0))
        page = file.read().rpartition(b"OggS")[2]
    # The 23rd byte after that mark counts the page's segments, and a byte for each has its size.
    header = 23 + sum(page[22:23])
    return len(page) < header + sum(page[23:header])


class Reading:
    """One pass over a track. It notes what goes wrong, and goes on wherever FFmpeg can."""

    def __init__(self, path: Path, track: int) -> None:
        self._path, self._size = path, path.stat().st_size
        self._begin_part(container := open_media(path), track, 0)
        flags = int(container.format.flags) & (_HAS_NO_INDEX | _CLOCK_MAY_JUMP)
        # A bare stream such as MP3 or AAC has no clock. FFmpeg counts timestamps for it, and those
        # are wrong after a change of the sample rate.
        self._has_clock = flags != _HAS_NO_INDEX
        self._timeline = Timeline(
            (container.start_time or 0) / av.time_base,
            container.duration and container.duration / av.time_base,
            bool(flags & _CLOCK_MAY_JUMP),
        )
        self._played = self._dropped_seconds = 0.0
        self._damaged: list[float] = []
        self._gaps: list[float] = []

    def _begin_part(self, container: Any, track: int, start: int) -> None:
        self._container, self._stream = container, container.streams.audio[track]
        self._failure, self._start = "", start
        # These bound the packets that were read, and count from the part's start.
        self._first_byte, self._last_byte = container.size, 0
        self._last_time = -math.inf  # The end of the latest packet of any stream.

    def close(self) -> None:
        self._container.close()

    def _next_part(self) -> bool:
        format, start = self._container.format.name, self._start + self._last_byte
        may_go_on = format in _JOINABLE and self._start < start < self._size
        if rest := may_go_on and _open_rest(self._path, start, format):
            self.close()
            self._begin_part(rest, 0, start)
        return bool(rest)

    def _packets(self) -> Iterator[Any]:
        picture = self._container.streams.best("video")
        has_packets = self._container.format.name not in _WITHOUT_PACKETS
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if packet.pos is not None:
                    self._first_byte = min(self._first_byte, packet.pos)
                    self._last_byte = max(self._last_byte, packet.pos + packet.size)
                length = float((packet.duration or 0) * packet.time_base)
                if packet.pts is not None:
                    end = float(packet.pts * packet.time_base) + length
                    self._last_time = max(self._last_time, end)
                if packet.stream is self._stream:
                    if packet.is_corrupt and has_packets:
                        self._damaged.append(self._played)
                    yield packet
                elif packet.stream is picture and packet.dts is not None:
                    self._timeline.note_picture(float(packet.dts * packet.time_base), length)
        except av.FFmpegError as error:
            self._failure = error.strerror
        except IndexError:
            pass  # PyAV raises this at the end of a file in which a new stream has appeared.
        yield None  # This flushes the decoder.

    def _frames(self) -> Iterator[Any]:
        while True:
            for packet in self._packets():
                try:
                    yield from self._stream.codec_context.decode(packet)
                except av.FFmpegError:
                    self._damaged.append(self._played)
            if not self._next_part():
                return

    def _samples(self, rate: int) -> Iterator[Array]:
        mixer = None
        for frame in self._frames():
            has_stamp = self._has_clock and frame.pts is not None
            stamp = float(frame.pts * self._stream.time_base) if has_stamp else None
            late = self._timeline.place_sound(stamp, frame.samples / frame.rate) - self._played
            if late < -TOLERANCE:
                self._dropped_seconds += frame.samples / frame.rate
                continue
            has_gap = late > (TOLERANCE if mixer else 0)
            if mixer and (has_gap or mixer.form != mixer.form_of(frame)):
                yield from mixer.mix(None)
                mixer = None
            if has_gap:
                self._gaps += [self._played] * (self._played > 0 and late > _LENGTH_TOLERANCE)
                self._played += late
                yield from silence(round(late * rate))
            mixer = mixer or Mixer(frame, rate)
            self._played += frame.samples / frame.rate
            yield from mixer.mix(frame)
        if mixer:
            yield from mixer.mix(None)

    def blocks(self, rate: int) -> Iterator[Array]:
        for block in self._samples(rate):
            if not np.isfinite(block).all():
                self._damaged.append(self._played)
                block = np.nan_to_num(block, posinf=0, neginf=0)
            yield block

    def _is_short(self) -> bool:
        """A length that FFmpeg has only estimated from the size proves nothing."""
        stated = (self._container.duration or 0) / av.time_base
        estimate = 8 * (self._container.size - self._first_byte) / (self._stream.bit_rate or np.inf)
        is_estimate = abs(stated - estimate) < _LENGTH_TOLERANCE
        is_missing = stated - max(self._timeline.end, self._last_time) > _LENGTH_TOLERANCE
        return is_missing and not is_estimate and not self._timeline.jumps

    def remarks(self) -> Iterator[str]:
        for times, remark in (
            (self._damaged, "is damaged at {}. What could not be decoded was skipped."),
            (self._gaps, "has a gap in its sound at {}, which counts as silence."),
            (self._timeline.jumps, "has a clock that jumps at {}. The times go straight on."),
        ):
            if places := list(dict.fromkeys(map(clock, times))):
                yield remark.format(", ".join(places[:3]) + " and later" * (len(places) > 3))
        if self._dropped_seconds > _LENGTH_TOLERANCE:
            excess = f"{self._dropped_seconds:.1f} s more sound than its clock allows"
            yield f"has {excess}. That much was skipped."
        end, size = clock(self._played), self._size
        unread = size - self._start - self._last_byte
        if self._failure:
            yield f"is cut short: it cannot be read past {end} ({self._failure})."
        elif self._is_short():
            stated = clock(self._container.duration / av.time_base)
            yield f"is cut short: it states a length of {stated}, but its sound ends at {end}."
        elif _is_cut_wave(self._path):
            yield f"is cut short: it is smaller than it states, and its sound ends at {end}."
        elif self._container.format.name == "ogg" and _is_cut_ogg(self._path):
            yield f"is cut short: it breaks off in the middle of its sound, at {end}."
        elif self._last_byte and unread > max(_UNREAD_SHARE * size, _UNREAD_BYTES):
            yield (
                f"ends at {end} for FFmpeg, which plays nothing from its last {unread / size:.0%}. "
                "If it was joined from parts, give each part by itself."
            )
