"""Runs the pages that load a pretrained model, with the smallest model in the default's place."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, python_of
from recordings import RATE, write_media, write_model

from tf_ctc_ops.speech import SpeechModel

pytestmark = pytest.mark.needs("av", "pysubs2", "torch", "transformers")


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        pytest.param(
            "README.md", ["\n314159\n", "ferry to skye"], marks=pytest.mark.needs("tensorflow")
        ),
        ("docs/speech.md", ["ferry to skye", "\nnot spoken: thanks for watching!\n"]),
        ("docs/keyword-search.md", ["talk.npy 4.2 s 0.9", " tide turns\n"]),
    ],
)
def test_a_page_prints_what_it_says(page, printed, monkeypatch, capsys):
    monkeypatch.setattr(SpeechModel.__init__, "__defaults__", ("facebook/wav2vec2-base-960h",))
    shutil.copytree(ROOT / "examples/speech", "examples/speech")
    Path("page.py").write_text(python_of(ROOT / page))
    runpy.run_path("page.py")
    output = capsys.readouterr().out.lower()
    assert [x for x in printed if x not in output] == [], output


@pytest.mark.needs("datasets")
def test_the_recipe_for_a_large_corpus(rng):
    write_model()
    model = SpeechModel("model")
    for shard in Path("corpus/a"), Path("corpus/b"):
        shard.mkdir(parents=True)
        write_media(f"{shard}/talk.wav", rng.uniform(-0.5, 0.5, 3 * RATE), "pcm_s16le")
        (shard / "talk.txt").write_text(model.decoder()(model.listen(shard / "talk.wav")).text)
    Path("corpus/b/lonely.mp3").touch()
    command = [sys.executable, ROOT / "examples/clips_at_scale.py", "corpus", "set"]
    command += ["--devices", "cpu", "cpu", "--model", "model"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and re.findall(r"corpus/(\w) had fail", done.stderr) == ["b"]
    for shard in Path("set/a"), Path("set/b"):
        row = json.loads((shard / "metadata.jsonl").read_text().splitlines()[0])
        assert row["source"] == "talk.wav" and (shard / row["file_name"]).exists()
