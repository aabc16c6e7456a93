"""Turns decoded frames of any format into mono samples at one rate."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from tf_ctc_ops._base.arrays import Array

# A miswired cable inverts one of two channels, and their sum then cancels the speech. Their
# difference is taken where it has this many times the sum's energy, which wide stereo never has.
_INVERTED_ENERGY_RATIO = 10
# The energies fade over this many seconds, so that a single sound cannot flip the choice.
_MEMORY_SECONDS = 2


class Mixer:
    """It takes only frames with the form of the first: its sample format, channels and rate."""

    def __init__(self, frame: Any, rate: int) -> None:
        self.form, self._graph = self.form_of(frame), av.filter.Graph()
        self._rate, self._energies = rate, np.zeros(2)
        format, layout, own_rate = self.form
        source = f"sample_fmt={format}:channel_layout={layout}:sample_rate={own_rate}"
        kept = "stereo" if len(frame.layout.channels) == 2 else "mono"
        self._graph.link_nodes(
            self._graph.add("abuffer", source),
            self._graph.add("aresample", f"{rate}:rematrix_maxval=1"),
            self._graph.add("aformat", f"sample_fmts=fltp:channel_layouts={kept}"),
            self._graph.add("abuffersink"),
        ).configure()

    @staticmethod
    def form_of(frame: Any) -> tuple[str, str, int]:
        return frame.format.name, frame.layout.name, frame.rate

    def _of_pair(self, channels: Array) -> Array:
        left, right = channels / 2
        with np.errstate(invalid="ignore", over="ignore"):
            mixes = np.stack([left + right, left - right])
            energies = np.square(mixes).sum(1)
        if np.isfinite(energies).all():
            self._energies *= math.exp(-len(left) / self._rate / _MEMORY_SECONDS)
            self._energies += energies
        of_sum, of_difference = self._energies
        return mixes[int(of_difference > _INVERTED_ENERGY_RATIO * of_sum)]

    def mix(self, frame: Any) -> Iterator[Array]:
        """None flushes the samples that are held back."""
        self._graph.push(frame)
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                channels = self._graph.pull().to_ndarray()
                yield self._of_pair(channels) if len(channels) == 2 else channels[0]
