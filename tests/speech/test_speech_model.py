"""`SpeechModel`, with tiny models of random weights."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from recordings import RATE, TOKENS, write_media, write_model
from speech import speak

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops.speech import SpeechModel

pytestmark = pytest.mark.needs("av", "pysubs2", "torch", "transformers")


@pytest.fixture
def noise(rng):
    return rng.uniform(-0.5, 0.5, 5 * RATE).astype("f")


@pytest.mark.parametrize(("last_stride", "rate"), [(2, 50), (16, 6.25), (3, 100 / 3)])
def test_chunks_join_without_drift(rng, last_stride, rate):
    write_model(last_stride)
    write_media("talk.wav", samples := rng.uniform(-0.5, 0.5, 101 * RATE).astype("f"), "pcm_f32le")
    model = SpeechModel(Path("model"))
    assert (model.frames_per_second, model.sample_rate) == (pytest.approx(rate), RATE)
    assert_allclose(model.listen("talk.wav"), model._network.logits(samples), atol=0.1)
    assert_array_equal(model.listen(samples), model.listen(Path("talk.wav")))


def test_samples_come_as_libraries_load_them(noise):
    import torch

    write_model()
    model, whole = SpeechModel("model"), np.int16(noise * 32768)
    expected = model.listen(whole / 32768)
    for samples in whole, whole[:, None], torch.tensor(whole / 32768)[None]:
        assert_array_equal(model.listen(samples), expected)
    assert len(model.listen(noise[: RATE // 10])) == 5
    for samples, message in (
        (np.stack([noise, noise]), "mono samples"),
        (noise * np.nan, "NaN"),
        (noise[:0], "no sound"),
    ):
        with pytest.raises(ValueError, match=message):
            model.listen(samples)


def test_digital_silence_has_no_words_and_keeps_its_time(noise):
    write_model()
    model = SpeechModel("model")
    logits = model.listen(np.concatenate([np.zeros(102 * RATE, "f"), noise]))
    assert len(logits) == pytest.approx(107 * 50, abs=1)
    assert model.decoder()(logits[: 100 * 50]).text == ""


def test_the_decoder_has_the_models_own_language_model():
    write_model()
    model = SpeechModel("model")
    logits, _ = speak("A CAT", model.vocabulary)
    assert model.decoder()(logits).lm_score == 0
    Path("model/language_model").mkdir()
    ctc.LanguageModel.from_text(["A CAT SAT"]).to_arpa("model/language_model/3gram.arpa")
    assert model.decoder(lm_weight=0.25).weights["lm_weight"] == 0.25
    assert model.decoder()(logits).lm_score < model.decoder(language_model=None)(logits).lm_score


def test_a_language_has_its_own_adapter_and_tokens(noise):
    import safetensors.torch

    options = {"adapter_attn_dim": 4, "do_stable_layer_norm": True, "num_hidden_layers": 1}
    adapter = write_model(**options)._get_adapters()
    adapter |= {name: adapter[name][[0, 1, 9, 5]] for name in ("lm_head.weight", "lm_head.bias")}
    safetensors.torch.save_file(adapter, "model/adapter.rus.safetensors")
    lists = {"eng": TOKENS, "rus": [*TOKENS[:2], "д", "я"]}
    nested = {name: {x: i for i, x in enumerate(tokens)} for name, tokens in lists.items()}
    Path("model/vocab.json").write_text(json.dumps(nested))
    Path("model/tokenizer_config.json").write_text('{"target_lang": "eng"}')
    english, russian = SpeechModel("model"), SpeechModel("model", language="rus")
    assert list(russian.vocabulary.tokens) == list(russian.decoder().vocabulary.tokens)
    assert list(russian.vocabulary.tokens) == lists["rus"]
    assert_allclose(russian.listen(noise), english.listen(noise)[:, [0, 1, 9, 5]], atol=0.01)
    with pytest.raises(ValueError, match="deu"):
        SpeechModel("model", language="deu")


def test_what_cannot_work_is_refused():
    network = write_model()
    with pytest.raises(ValueError, match="language"):
        SpeechModel("model", language="deu")
    with pytest.raises(ValueError, match="cannot use the device 'cuda:99'"):
        SpeechModel("model", device="cuda:99")
    network.wav2vec2.save_pretrained("model")
    with pytest.raises(ValueError, match="no trained CTC model"):
        SpeechModel("model")


@pytest.mark.parametrize(("sureness", "count"), [(20, 1), (1000, 0)])
def test_a_model_that_doubts_nearly_everything_says_so(noise, sureness, count):
    write_model(sureness=sureness)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        SpeechModel("model").listen(noise)
    assert sum("unsure of nearly every word" in str(x.message) for x in caught) == count


def test_damage_gives_a_warning(noise):
    write_model()
    write_media("talk.wav", noise, "pcm_s16le")
    Path("talk.wav").write_bytes(Path("talk.wav").read_bytes()[: 4 * RATE])
    with pytest.warns(UserWarning, match=r"talk\.wav is cut short"):
        SpeechModel("model").listen("talk.wav")
