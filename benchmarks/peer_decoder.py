"""ctc-beam-decoder, set up as its users do."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctc_beam_decoder
import numpy as np
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc


def peer_call(data: EmissionSet, model: ctc.LanguageModel) -> Callable[[], list[str]]:
    """It decodes each row at width 16. The peer wants log-probabilities, which is not timed."""
    labels = [" " if token == data.vocabulary.word_separator else token for token in data.tokens]
    labels[data.blank] = ""
    if " " in labels:
        # A class for the character that marks subwords would make it read all classes as subwords.
        labels = ["\ue000" if label == "▁" else label for label in labels]
    with tempfile.TemporaryDirectory() as folder:
        model.to_arpa(arpa := Path(folder, "model.arpa"), progress=False)
        # It does not fold letter case, so it gets the model in that of the transcripts.
        if "".join(data.transcripts).islower():
            arpa.write_text(arpa.read_text().lower())
        peer = ctc_beam_decoder.build_ctcdecoder(labels, str(arpa))

    def normalised(row: Any) -> Any:
        shifted = row - row.max(1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))

    rows = list(map(normalised, data.rows))
    return lambda: [peer.decode(row, beam_width=16) for row in rows]
