"""Pictures of an Aligner's result."""

import pytest
from speech import LETTERS, speak

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops import plot


def test_a_picture_of_a_stretch():
    pytest.importorskip("matplotlib")
    logits, truth = speak("ONE TWO THREE HOWEVER FOUR FIVE SIX SEVEN")
    out = ctc.Aligner(LETTERS)(logits, "One $two$ three four five unspoken six seven")
    axes = plot.aligned_text(out, truth[1][0] / 50, truth[6][1] / 50, frames_per_second=50)
    axes.figure.canvas.draw()
    assert [x.get_text() for x in axes.texts] == [
        "$two$",
        "three",
        "four",
        "five",
        "six",
        "unspoken",
    ]
    assert {x.get_text() for x in axes.get_legend().texts} == {"extra speech", "not spoken"}
    assert axes.get_xlim() == (truth[1][0] / 50, truth[6][1] / 50)
