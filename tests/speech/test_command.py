"""Runs the commands on one recording, with a tiny model of random weights."""

import importlib.util
import json
import sys
import wave
from pathlib import Path
from unittest import mock

import pytest
from recordings import RATE, write_media, write_model
from speech import LETTERS

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._command.main import main
from tf_ctc_ops.speech import SpeechModel

needs_extra = pytest.mark.needs("av", "torch", "transformers")


def run(*arguments):
    return main([*arguments, "--model", "model"])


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


@needs_extra
def test_a_saved_decoder_and_the_limits_of_cues_apply(rng, capsys):
    write_model()
    write_media("talk.wav", rng.uniform(-0.5, 0.5, 5 * RATE), "pcm_s16le")
    model = SpeechModel("model")
    word = model.decoder()(model.listen("talk.wav")).words[1].text
    model.decoder(hotwords={word: -1000}).save("own.ctc")
    limits = "--max-characters", "9", "--max-lines", "1", "--output", "talk.json"
    assert run("subtitles", "talk.wav", "--decoder", "own.ctc", *limits) == 0
    cues = [x["text"] for x in json.loads(Path("talk.json").read_text())["cues"]]
    assert len(cues) > 1 and word not in " ".join(cues).split()
    assert all(len(x) <= 9 or " " not in x for x in cues)

    ctc.Decoder(LETTERS).save("other.ctc")
    assert run("subtitles", "talk.wav", "--decoder", "other.ctc") == 1
    assert "other tokens than the model" in capsys.readouterr().err


@needs_extra
def test_find_prints_a_line_for_each_hit(rng, capsys):
    write_model()
    write_media("talk.wav", rng.uniform(-0.5, 0.5, 5 * RATE), "pcm_s16le")
    model = SpeechModel("model")
    word = max(model.decoder()(model.listen("talk.wav")).words, key=lambda x: len(x.text))
    assert run("find", "talk.wav", word.text.title(), "nowhere") == 0
    (line,) = capsys.readouterr().out.splitlines()
    time, confidence, phrase = line.split("\t")
    assert float(time.split(":")[2]) == pytest.approx(word.start / 50, abs=0.06)
    assert float(confidence) > 0.9 and phrase == word.text.title()
    assert run("find", "talk.wav", "1984") == 1
    assert "cannot spell" in capsys.readouterr().err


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
        ("subtitles a.wav --max-lines 0", "must be at least 1"),
        ("subtitles a.wav --decoder a --language-model b", "has its own language model"),
        ("clips edited.srt text.txt --output .", "name a new or empty folder"),
        ("clips edited.srt --output set", "needs its TEXT"),
        ("clips . text.txt --output set", "takes no TEXT"),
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
