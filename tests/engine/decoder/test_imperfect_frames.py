"""Padding, scaled probabilities and bad frames, with default options."""

import dataclasses

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from test_accuracy import DATA, ROWS, TRUTHS

import tf_ctc_ops.numpy as ctc

VOCABULARY = ctc.Vocabulary(DATA["tokens"].tolist())
DECODER = ctc.Decoder(VOCABULARY, language_model=ctc.LanguageModel.from_text(DATA["corpus"]))
ROWS, TRUTHS = [row.astype(np.float32) for row in ROWS[:10]], TRUTHS[:10]


def padded(row, filler, before=0):
    return np.pad(row, [(before, 60), (0, 0)], constant_values=filler)


@pytest.mark.parametrize("filler", [-100, 0, 0.25, -np.inf])
def test_padding_changes_nothing_but_the_trailing_blanks(filler):
    for row in ROWS:
        expected = DECODER(row)
        expected = dataclasses.replace(expected, trailing_blanks=expected.trailing_blanks + 60)
        assert DECODER(padded(row, filler)) == expected


@pytest.mark.parametrize("filler", [-100, 0, -np.inf])
def test_the_aligner_hears_nothing_in_padding(filler):
    last = ctc.Vocabulary([*VOCABULARY.tokens[1:], VOCABULARY.tokens[0]], blank_index=-1)
    for vocabulary, row in (VOCABULARY, ROWS[0]), (last, np.roll(ROWS[0], -1, 1)):
        aligner, text = ctc.Aligner(vocabulary), [TRUTHS[0], "a cat"]
        expected, out = aligner(row, text), aligner(padded(row, filler, before=30), text)
        assert out.sentences[1].start is None and len(out.extra) == len(expected.extra)
        assert [x.start and x.start - 30 for x in out.words] == [x.start for x in expected.words]
        assert out.sentences[0].start is not None


@pytest.mark.parametrize("scale", [0.01, 0.49, 0.51, 2.5])
def test_scaled_probabilities_are_read_as_their_logarithms_are(scale):
    for row in ROWS:
        probabilities = np.exp(oracles.log_softmax(row))
        probabilities[:, VOCABULARY.blank_index] *= scale
        out, expected = DECODER(probabilities), DECODER(np.log(probabilities))
        assert [x[:3] for x in out.words] == [x[:3] for x in expected.words]
        assert_allclose(
            [out.score, out.confidence], [expected.score, expected.confidence], atol=1e-3
        )


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_frame_is_skipped_and_shows_in_the_score(bad):
    row = np.insert(ROWS[0], 20, ROWS[0][20], 0)
    row[20, 3] = bad
    out = DECODER(row)
    assert out.text == DECODER(ROWS[0]).text != ""
    assert np.isnan([out.score, out.confidence]).all()
