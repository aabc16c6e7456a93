"""Decides when each frame of a file's sound plays, from timestamps that may have gaps and jumps.

A *gap* is time that passes without sound, as when a call drops, and it becomes silence. A *jump* is
a change of the clock alone, as where two files were joined, and playing goes straight on. All times
are in seconds. The limits are the defaults of FFmpeg's command.
"""

import math

# Timestamps that are off by less than this are taken to be rounded.
TOLERANCE = 0.1
# Broadcast streams and Ogg may restart their clock at any value, so a long step is a jump there.
_LONGEST_GAP_IN_A_STREAM, _LONGEST_GAP_IN_A_FILE = 10, 30 * 3600


class _Clock:
    def __init__(self, origin: float) -> None:
        self.offset = -origin  # Adding it to a timestamp gives the time of playing.
        self.start, self.end = -math.inf, 0.0  # These are the last frame's times of playing.


class Timeline:
    """
    Args:
        origin, duration: the first timestamp and the length that the file states.
        may_jump: whether the format allows its clock to jump.

    Attributes:
        jumps: the times at which the sound's clock jumped.
    """

    def __init__(self, origin: float, duration: float | None, may_jump: bool) -> None:
        self._sound, self._picture = _Clock(origin), _Clock(origin)
        self._duration, self._may_jump = duration or _LONGEST_GAP_IN_A_FILE, may_jump
        self.jumps: list[float] = []

    @property
    def end(self) -> float:
        return max(self._sound.end, self._picture.end)

    def _follows(self, clock: _Clock, time: float) -> bool:
        latest = self.end if self._may_jump else max(self.end, self._duration)
        latest = min(latest + _LONGEST_GAP_IN_A_STREAM, self.end + _LONGEST_GAP_IN_A_FILE)
        return max(clock.start, clock.end - TOLERANCE) < time <= latest

    def _advance(self, clock: _Clock, other: _Clock, stamp: float | None, length: float) -> float:
        time = clock.end
        if stamp is not None:
            # After a jump, the stream that comes second stays in step with the first.
            offsets = (x for x in (clock.offset, other.offset) if self._follows(clock, stamp + x))
            clock.offset = next(offsets, clock.end - stamp)
            time = stamp + clock.offset
        clock.start, clock.end = time, time + length
        return time

    def note_picture(self, stamp: float | None, length: float) -> None:
        """A picture that goes on shows that a pause in the sound is a gap, however long it is."""
        self._advance(self._picture, self._sound, stamp, length)

    def place_sound(self, stamp: float | None, length: float) -> float:
        """Returns the time at which a frame starts."""
        offset = self._sound.offset
        time = self._advance(self._sound, self._picture, stamp, length)
        if abs(self._sound.offset - offset) > TOLERANCE and time > TOLERANCE:
            self.jumps.append(time)
        return time
