"""Runs `ctc subtitles` and `ctc clips` with a tiny model of random weights, in the hub's layout."""

import importlib.util
import json
import string
import sys
import wave
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from speech import LETTERS, speak

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._command.main import main
from tf_ctc_ops.numpy._subtitles import clips

needs_extra = pytest.mark.needs("av", "torch", "transformers")

TOKENS = ["<pad>", "|", *string.ascii_uppercase]
RATE = 16_000


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def write_model(last_stride=2):
    """Without attention, its context is short."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=len(TOKENS),
        feat_extract_norm="layer",
        hidden_size=16,
        num_attention_heads=2,
        num_hidden_layers=0,
        conv_dim=[8] * 7,
        conv_stride=[5, 2, 2, 2, 2, 2, last_stride],
        num_conv_pos_embeddings=16,
    )
    network = transformers.Wav2Vec2ForCTC(config)
    network.lm_head.bias.data[:2] = 0.15  # This makes blanks and word ends common.
    network.lm_head.weight.data *= 200
    network.lm_head.bias.data *= 200
    network.bfloat16().save_pretrained("model")
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained("model")
    Path("model/vocab.json").write_text(json.dumps({x: i for i, x in enumerate(TOKENS)}))


def write_media(name, samples, codec, rate=RATE, delay=0):
    """With a delay, the sound starts that many seconds after a picture."""
    import av

    with av.open(name, "w") as container:
        video = delay and container.add_stream("mpeg4", 1, width=16, height=16)
        sound = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.float32([samples]), "flt", "mono")
        frame.rate, frame.pts, frame.time_base = rate, delay * rate, Fraction(1, rate)
        if video:
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        container.mux(sound.encode(frame) + sound.encode())


def run(*arguments):
    return main([*arguments, "--model", "model"])


@needs_extra
@pytest.mark.parametrize(("last_stride", "rate"), [(2, 50), (16, 6.25), (3, 100 / 3)])
def test_chunks_join_without_drift(rng, last_stride, rate):
    from tf_ctc_ops._command import media, speech_model

    write_model(last_stride)
    write_media("talk.wav", samples := rng.uniform(-0.5, 0.5, 101 * RATE).astype("f"), "pcm_f32le")
    model = speech_model.SpeechModel("model")
    assert model.frames_per_second == pytest.approx(rate)
    assert_allclose(model.listen(media.Media(Path("talk.wav"))), model.logits(samples), atol=0.02)


@needs_extra
def test_sound_that_starts_late_keeps_the_videos_clock():
    from tf_ctc_ops._command.media import Media

    write_media(
        "talk.mp4", np.sin(np.arange(44_100) / 9) * (np.arange(44_100) > 22_050), "aac", 44_100, 3
    )
    samples = np.concatenate(list(Media(Path("talk.mp4")).blocks(RATE)))
    assert np.argmax(samples > 0.3) / RATE == pytest.approx(3.5, abs=0.01)


@needs_extra
@pytest.mark.needs("datasets", "srt")
def test_it_transcribes_aligns_retimes_and_cuts(rng, capsys, monkeypatch):
    import datasets
    import srt

    write_model()
    write_media("talk.mp4", rng.uniform(-0.5, 0.5, 30 * RATE), "aac")
    Path("hot.txt").write_text("cat\n")
    assert run("subtitles", "talk.mp4", "--output", "talk.json", "--hotwords", "hot.txt") == 0
    words = [x["text"].title() for x in json.loads(Path("talk.json").read_text())["words"]]
    Path("talk.txt").write_text(" ".join(words) + "\r\n\r\nNobody would ever read this.", "utf-16")
    assert run("subtitles", "talk.mp4", "talk.txt") == 0
    assert "Not spoken: Nobody would ever read this." in capsys.readouterr().err
    cues = list(srt.parse(Path("talk.srt").read_text()))
    assert " ".join(cue.content for cue in cues).split() == words

    late = [srt.Subtitle(x.index, 2 * x.start, 2 * x.end, x.content) for x in cues]
    Path("late.srt").write_text(srt.compose(late))
    assert run("subtitles", "talk.mp4", "late.srt", "--output", "new.srt") == 0
    assert [x.start for x in srt.parse(Path("new.srt").read_text())] == [x.start for x in cues]

    Path("other.txt").write_text("Quite another text, of which nothing was said.")
    assert run("subtitles", "talk.mp4", "other.txt", "--output", "other.srt") == 1
    assert "almost nothing matched" in capsys.readouterr().err and not Path("other.srt").exists()

    assert run("clips", "talk.mp4", "talk.txt", "--output", "set", "--max-seconds", "6") == 0
    # datasets imports this even where it decodes nothing, and its wheel needs CUDA.
    for name in "torchcodec", "torchcodec.encoders":
        monkeypatch.setitem(sys.modules, name, mock.Mock())
    loaded = datasets.load_dataset("audiofolder", data_dir="set", cache_dir="cache")["train"]
    rows = loaded.cast_column("audio", datasets.Audio(decode=False))
    assert len(rows) >= 4 and all(row["text"] in " ".join(words) for row in rows)
    for row in rows:
        with wave.open(row["audio"]["path"]) as file:
            assert file.getnframes() / RATE == pytest.approx(row["end"] - row["start"], abs=0.01)
            assert file.getnframes() <= 6 * RATE


def test_clips_end_at_pauses_and_wrong_ones_are_dropped():
    spoken = "WE SAIL HOME _ THE WIND IS HIGH _ A LONG TALE _ WITH A PAUSE IN IT _ SO WE ROW"
    text = "JO: We sail home. The sugar is high. Never read this. "
    text += "A long tale, with a pause in it. We row."
    (logits, truth), aligner = speak(spoken), ctc.Aligner(LETTERS)
    found = clips.clips_of(aligner, logits, aligner(logits, text), 50, 2)
    kept = [x for x in found if x.confidence >= clips.MIN_CONFIDENCE]
    assert [x.text for x in kept] == ["We sail home.", "A long tale,", "with a pause in it."]
    assert kept[1][1:3] == pytest.approx((truth[7][0] / 50 - 0.25, truth[9][1] / 50 + 0.25))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        pytest.param("subtitles missing.wav", "No such file", marks=needs_extra),
        pytest.param("subtitles text.txt", "is not audio or video", marks=needs_extra),
        ("subtitles a.wav latin1.txt", "latin1.txt, line 1: the file is not UTF-8"),
        ("subtitles edited.wav", "edited.srt exists"),
        ("subtitles a.wav edited.srt --output edited.srt", "is an input"),
        ("subtitles a.wav --output out.sub", "must end in one of .srt"),
        ("subtitles a.wav --output missing/out.srt", "no folder missing"),
        ("subtitles a.wav text.txt --hotwords text.txt", "are for transcribing"),
        ("clips a.wav text.txt --output .", "name a new or empty folder"),
        ("clips a.wav text.txt --output set --max-seconds 0", "must be above 0"),
    ],
)
def test_bad_arguments_fail_before_the_model_loads(arguments, message, capsys):
    Path("latin1.txt").write_text("Un café, s'il vous plaît.", "latin-1")
    Path("text.txt").write_text("Hello.")
    Path("edited.srt").write_text("mine")
    assert run(*arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert Path("edited.srt").read_text() == "mine"


def test_a_missing_extra_gives_its_command(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert run("subtitles", "a.wav") == 1
    assert "pip install av pysubs2 torch transformers" in capsys.readouterr().err
