"""Streams that a build with format 3 stored after `CUT` frames of `LOGITS`."""

from pathlib import Path

import numpy as np
import pytest
from arpa_models import SENTENCES, fields_of, ngrams_of, spoken

import tf_ctc_ops as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)
LOGITS = spoken(LETTERS, *"the ", {"h": 0, "c": -0.2}, *"at ", {"s": 0, "r": -1}, *"at on a mat")
CUT = 8


def decoder_of(unit, folder):
    spelled = [" ".join(x).replace("   ", " <space> ") for x in SENTENCES]
    model = ngrams_of(SENTENCES if unit == "word" else spelled).load(folder)
    return ctc.Decoder(LETTERS, language_model=model, lm_unit=unit)


@pytest.mark.parametrize("unit", ["word", "token"])
def test_it_goes_on_to_the_result_of_one_call(tmp_path, unit):
    decoder = decoder_of(unit, tmp_path)
    with np.load(Path(__file__).with_name("stream_format_3.npz")) as arrays:
        state = decoder.start(1) | {x: arrays[f"{unit}_{x}"] for x in ("beam", "history")}
    assert state["beam"].view(np.uint8)[0, 7] == 3
    state = decoder.step(state, LOGITS[:, CUT:])
    assert state["beam"].numpy().view(np.uint8)[0, 7] == 4
    found, expected = fields_of(decoder.result(state)), fields_of(decoder(LOGITS))
    # Format 3 had not scored the first character as one that may follow a space.
    if unit == "token":
        del found["score"], expected["score"]
    assert found == expected
