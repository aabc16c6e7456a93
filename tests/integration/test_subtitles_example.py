"""Runs examples/subtitles.py with a tiny model of random weights, in the hub's layout."""

import importlib
import json
import string
import sys

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose

pytestmark = pytest.mark.needs("soundfile", "soxr", "srt", "torch", "transformers")

TOKENS = ["<pad>", "|", *string.ascii_uppercase]
RATE = 16_000


@pytest.fixture
def example(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("subtitles")


@pytest.fixture
def samples(example, rng, tmp_path):
    """Writes the model and 45 seconds of noise. Without attention, the context is short."""
    import transformers

    example.torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=len(TOKENS),
        feat_extract_norm="layer",
        hidden_size=16,
        num_attention_heads=2,
        num_hidden_layers=0,
        conv_dim=[8] * 7,
    )
    network = transformers.Wav2Vec2ForCTC(config)
    network.lm_head.bias.data[:2] = 0.15  # This makes blanks and word ends common.
    network.bfloat16().save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained("model")
    (tmp_path / "model/vocab.json").write_text(json.dumps({x: i for i, x in enumerate(TOKENS)}))
    noise = rng.uniform(-0.5, 0.5, 45 * RATE).astype(np.float32)
    example.soundfile.write("talk.wav", noise, RATE)
    return noise


def run(example, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["subtitles.py", "--model", "model", *arguments])
    example.main()


def test_chunks_join_into_the_whole_recordings_logits(example, samples):
    model = example.SpeechModel("model")
    assert model.frames_per_second == 50
    assert_allclose(model.listen(samples), model._logits(samples), atol=1e-4)


def test_an_mp3_read_in_blocks_equals_one_read_whole(example, rng):
    example.soundfile.write("talk.mp3", rng.uniform(-0.5, 0.5, (2_200_000, 2)), 44_100)
    whole = example.soxr.resample(example.soundfile.read("talk.mp3")[0].mean(1), 44_100, RATE)
    assert_allclose(example.AudioFile("talk.mp3").read_mono(RATE), whole, atol=1e-5)


def test_it_decodes_and_then_aligns_that_text(example, samples, monkeypatch, tmp_path):
    run(example, monkeypatch, "talk.wav", "--output", "talk.ctm")
    words = [x.split()[4].title() for x in (tmp_path / "talk.ctm").read_text().splitlines()]
    (tmp_path / "talk.txt").write_text("\r\n".join(words), "utf-8-sig")
    run(example, monkeypatch, "talk.wav", "talk.txt")
    cues = list(importlib.import_module("srt").parse((tmp_path / "talk.srt").read_text()))
    assert len(words) > 10
    assert " ".join(cue.content for cue in cues).split() == words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.wav"], "No such file"),
        (["latin1.txt"], "is not WAV"),
        (["empty.wav"], "holds no audio"),
        (["empty.wav", "latin1.txt"], "latin1.txt is not UTF-8"),
        (["edited.wav"], "edited.srt exists"),
        (["empty.wav", "--output", "out.ass"], "must end in .srt"),
        (["empty.wav", "--output", "missing/out.srt"], "no folder missing"),
    ],
)
def test_bad_arguments_fail_before_the_model_loads(
    example, arguments, message, monkeypatch, tmp_path, capsys
):
    (tmp_path / "latin1.txt").write_text("Un café, s'il vous plaît.", "latin-1")
    (tmp_path / "edited.srt").touch()
    example.soundfile.write("empty.wav", np.zeros(0), RATE)
    with pytest.raises(SystemExit) as stop:
        run(example, monkeypatch, *arguments)
    assert message in f"{stop.value} {capsys.readouterr().err}"
