"""The blank is set in several places, which must agree. A layer also takes a whole Decoder."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_stored_forms import sample_logits, searches

import tf_ctc_ops as ctc

BLANK_LAST = ctc.Vocabulary("abc", -1, add_blank=True)
LOGITS, LABELS = 9 * np.eye(4, dtype="f")[[[1, 3, 2, 3, 0, 0]]], np.array([[1, 2]])
READERS = {
    "loss": lambda x: ctc.keras.CTCLoss(vocabulary=BLANK_LAST)(LABELS, x),
    "loss layer": lambda x: ctc.keras.CTCLossLayer(blank_index=-1)(LABELS, x),
    "metric": lambda x: ctc.keras.CharacterErrorRate(BLANK_LAST)(LABELS, x),
    "decoder": lambda x: ctc.keras.CTCDecoder(BLANK_LAST)(x),
}


@pytest.mark.parametrize("reader", READERS)
def test_another_blank_than_that_of_the_padding_is_an_error(reader):
    masked = ctc.keras.MaskFrames()(LOGITS, np.array([4]))
    with pytest.raises(ValueError, match=r"blank_index is (3|-1) here, but 0 in the MaskFrames"):
        READERS[reader](masked)


@pytest.mark.parametrize(
    "options", [{"vocabulary": BLANK_LAST}, {"blank_index": -1}], ids=["vocabulary", "index"]
)
def test_with_the_same_blank_the_padding_is_ignored(options):
    masked = ctc.keras.MaskFrames(**options)(LOGITS, np.array([4]))
    assert READERS["loss"](masked) < 0.01 and READERS["metric"](masked) == 0


def test_fit_raises_that_error_and_a_vocabulary_survives_saving(tmp_path):
    def trainer(masking):
        inputs = [keras.Input((None, 4)), keras.Input((), dtype="int32")]
        dense = keras.layers.Dense(4, kernel_initializer="identity")
        model = keras.Model(inputs, masking(dense(inputs[0]), inputs[1]))
        model.compile("sgd", ctc.keras.CTCLoss(vocabulary=BLANK_LAST))
        return model

    data = [LOGITS, np.array([4])], BLANK_LAST.encode(["bc"]).to_tensor(-1, [1, 3])
    with pytest.raises(ValueError, match="blank_index is 3 here, but 0"):
        trainer(ctc.keras.MaskFrames()).fit(*data, verbose=0)
    trainer(ctc.keras.MaskFrames(vocabulary=BLANK_LAST)).save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras").evaluate(*data, verbose=0) < 0.01


@pytest.mark.parametrize("make", [ctc.keras.MaskFrames, ctc.keras.CTCLoss, ctc.keras.CTCLossLayer])
def test_a_vocabulary_must_fit_the_blank_and_the_logits(make):
    with pytest.raises(ValueError, match="blank_index is 0, but the vocabulary's is 3"):
        make(0, vocabulary=BLANK_LAST)
    narrow = LOGITS[..., :3]
    arguments = (narrow, np.array([4])) if make is ctc.keras.MaskFrames else (LABELS, narrow)
    with pytest.raises(ValueError, match="3 classes, but the vocabulary has 4"):
        make(vocabulary=BLANK_LAST)(*arguments)


@pytest.mark.filterwarnings("ignore:The vocabulary can spell")
@pytest.mark.parametrize("side", [ctc, ctc.numpy], ids=["tensorflow", "numpy"])
@pytest.mark.parametrize("search", ["plain", "words", "characters", "pronunciations"])
def test_a_layer_from_a_decoder_searches_as_it_does(tmp_path, side, search):
    (decoder := searches()[search]).save(tmp_path / "decoder.ctc")
    loaded, logits = side.Decoder.load(tmp_path / "decoder.ctc"), keras.Input((None, 12))
    layer = ctc.keras.CTCDecoder.from_decoder(loaded, return_confidence=True, name="reader")
    keras.Model(logits, layer(logits)).save(tmp_path / "model.keras")
    expected = decoder(sample_logits())
    for read in layer, keras.saving.load_model(tmp_path / "model.keras").get_layer("reader"):
        best = {name: np.reshape(x, (2, -1))[:, 0] for name, x in read(sample_logits()).items()}
        assert_array_equal(best["text"], [x.text.encode() for x in expected])
        for name in "score", "confidence":
            assert_allclose(best[name], [getattr(x, name) for x in expected], rtol=1e-6)
