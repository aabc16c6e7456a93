"""A set of real emissions in the forms that TensorFlow takes."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from emission_sets import EmissionSet

import tf_ctc_ops as ctc
from tf_ctc_ops._base.arguments import as_strings


class SpeechData(EmissionSet):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.ragged = tf.RaggedTensor.from_row_lengths(self.frames, self.lengths.astype(np.int64))
        self.vocabulary: ctc.Vocabulary = ctc.Vocabulary(self.tokens, self.blank)

    def time_major(self) -> Any:
        return self.ragged.to_tensor().numpy().transpose(1, 0, 2).copy()

    def text(self, classes: Iterable[int]) -> str:
        return str(self.vocabulary.decode([[int(c) for c in classes]]).numpy()[0].decode())

    def word_error_rate(self, texts: Sequence[str]) -> float:
        return self.error_rate(as_strings("texts", texts))
