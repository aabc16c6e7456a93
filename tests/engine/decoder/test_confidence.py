"""Confidences as probabilities, on a real model's emissions and on small cases."""

import pickle

import numpy as np
import pytest
from test_accuracy import DATA, ROWS, TRUTHS
from test_patterns import FIELDS, printed

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.numpy._decoder.calibration import right_words

VOCABULARY = ctc.Vocabulary(DATA["tokens"].tolist())


def judged(outs, truths):
    labels = [right_words(x.text.split(), y.split()) for x, y in zip(outs, truths, strict=True)]
    return np.array([w.confidence for x in outs for w in x.words]), np.concatenate(labels)


@pytest.fixture(scope="module", params=["no model", "words"])
def decoder(request):
    model = ctc.LanguageModel.from_text(DATA["corpus"]) if request.param == "words" else None
    return ctc.Decoder(VOCABULARY, language_model=model)


def test_it_ranks_words_better_than_their_tokens_probabilities_do(decoder):
    outs = decoder(ROWS)
    confidences, is_right = judged(outs, TRUTHS)
    means = np.array(
        [
            np.mean([x.confidence for x in out.tokens if word.start <= x.start < word.end])
            for out in outs
            for word in out.words
        ]
    )
    ours, usual = (np.mean(x[is_right, None] > x[~is_right]) for x in (confidences, means))
    assert ours > max(usual + 0.02, 0.8)


@pytest.mark.parametrize("sharpness", [0.5, 3])
def test_calibrate_fits_a_timid_or_a_bold_model(decoder, sharpness):
    rows = [sharpness * row for row in ROWS]
    calibrated = decoder.calibrate(rows[::2], TRUTHS[::2])
    before, after = decoder(rows[1::2]), calibrated(rows[1::2])
    assert [(x.text, x.score) for x in before] == [(x.text, x.score) for x in after]
    assert decoder.calibration is None
    (old, is_right), (new, _) = judged(before, TRUTHS[1::2]), judged(after, TRUTHS[1::2])
    assert np.mean((new - is_right) ** 2) < np.mean((old - is_right) ** 2)
    fitted, is_right = judged(calibrated(rows[::2]), TRUTHS[::2])
    assert fitted.mean() == pytest.approx(is_right.mean(), abs=0.03)


def test_a_calibration_is_stored(decoder, tmp_path):
    calibrated = decoder.calibrate(ROWS, TRUTHS)
    calibrated.save(tmp_path / "decoder.ctc")
    options = {"language_model": decoder._language_model, "calibration": calibrated.calibration}
    for copy in (
        ctc.Decoder.load(tmp_path / "decoder.ctc"),
        pickle.loads(pickle.dumps(calibrated)),
        ctc.Decoder(VOCABULARY, **options),
    ):
        assert copy(ROWS[0]) == calibrated(ROWS[0]) != decoder(ROWS[0])


def test_streams_give_the_confidences_of_calls(decoder):
    for row in ROWS[:12]:
        whole, committing, words = decoder.stream(), decoder.stream(), []
        for chunk in np.array_split(row, 9):
            whole.step(chunk)
            committing.step(chunk)
            words += committing.commit().words
        assert whole.result() == decoder(row)
        assert words + committing.result().words == decoder(row).words


def test_a_text_is_no_likelier_than_its_words_or_than_the_best_text():
    for out in ctc.Decoder(VOCABULARY, top_paths=4)(ROWS):
        for path in out, *out.alternatives:
            assert 0 <= path.confidence <= min(word.confidence for word in path.words) <= 1
        assert all(other.confidence <= 0.5 for other in out.alternatives)


def test_one_doubtful_letter_lowers_its_own_word_alone():
    logits = np.maximum(
        printed("AB 1234567890 CA", lead=12), printed("AB 123456789O CA", lead=11.9)
    )
    first, doubtful, last = (word.confidence for word in ctc.Decoder(FIELDS)(logits).words)
    assert doubtful < 0.65 and min(first, last) > 0.95


def test_a_forced_reading_has_little_confidence():
    logits = printed("1234", lead=12)
    assert ctc.Decoder(FIELDS, pattern=r"\d{4}")(logits).confidence > 0.95
    for guide in {"pattern": r"\d{3}"}, {"pattern": "[A-C]+"}, {"lexicon": ["ABC"]}:
        assert ctc.Decoder(FIELDS, **guide)(logits).confidence < 0.05


def test_calibrate_names_what_is_wrong():
    decoder = ctc.Decoder(FIELDS)
    with pytest.raises(ValueError, match="Do the transcripts belong to these logits"):
        decoder.calibrate([printed("12")], ["AB"])
    with pytest.raises(ValueError, match="found no words"):
        decoder.calibrate([printed("")], ["AB"])
    with pytest.raises(ValueError, match="calibration must be the 6 numbers"):
        ctc.Decoder(FIELDS, calibration=[1, 2])


def test_calibrate_keeps_the_weights_that_it_was_given(decoder, tmp_path):
    decoder.calibrate(ROWS, TRUTHS, word_bonus=2.5).save(tmp_path / "file")
    assert ctc.Decoder.load(tmp_path / "file").weights == decoder.weights | {"word_bonus": 2.5}
