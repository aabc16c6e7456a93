"""The workloads of the loss benchmarks."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt


class Shape(NamedTuple):
    name: str
    batch: int
    frames: int
    labels: int
    classes: int

    def make_inputs(self) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.float32]]:
        """Random labels for a blank of 0, and time-major standard normal logits."""
        rng = np.random.default_rng(0)
        labels = rng.integers(1, self.classes, (self.batch, self.labels), np.int32)
        return labels, rng.standard_normal((self.frames, self.batch, self.classes), np.float32)


SHAPES = (
    Shape("warp-ctc English", 64, 150, 40, 28),
    Shape("warp-ctc Mandarin", 16, 150, 20, 5000),
    Shape("speech, characters", 32, 800, 200, 32),
    Shape("speech, subwords", 32, 400, 80, 1024),
    Shape("OCR", 256, 64, 12, 96),
    Shape("long", 2, 5000, 1000, 32),
)
# This is left out of the means over the six above, so that those stay comparable.
PLATES = Shape("plates", 512, 24, 8, 37)
