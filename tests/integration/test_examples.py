import functools
import inspect
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from helpers import ROOT, python_of
from PIL import Image, ImageDraw, ImageFont

import tf_ctc_ops as ctc

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]


def resolve(name):
    return functools.reduce(getattr, name.split(".")[1:], ctc)


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result


def test_custom_loop_lowers_the_loss_and_decodes():
    """The next test trains the same network to the end."""
    result = run_example("ocr_custom_loop.py", "--steps", 30)
    losses = [float(x) for x in re.findall(r"loss=([\d.]+)", result.stderr)]
    assert losses[-1] < 0.7 * losses[0]
    assert len(re.findall(r"\d+ of 200 unseen lines", result.stdout)) == 2


def test_keras_recogniser_learns_exports_and_draws(tmp_path):
    output = run_example("ocr_keras.py", "--output", tmp_path).stdout
    (rate,) = re.findall(r"exported model: ([\d.]+)% CER", output)
    assert float(rate) < 5
    assert (tmp_path / "samples.png").read_bytes().startswith(b"\x89PNG")


def with_its_extras(page):
    extras = re.findall(
        r"^(?:import|from) (bidi|datasets|jax|optax|tf2onnx|torch|transformers)\b",
        page.read_text(),
        re.MULTILINE,
    )
    return pytest.param(page, id=page.name, marks=[pytest.mark.needs(x) for x in extras])


def runs_here(page):
    """tests/speech/test_manual.py runs the pages that load a pretrained model."""
    code = python_of(page)
    return bool(code) and "SpeechModel" not in code


@pytest.mark.parametrize("page", [with_its_extras(x) for x in sorted(PAGES) if runs_here(x)])
def test_documentation_examples(page, tmp_path, monkeypatch):
    """A page's Python blocks run in order, and their asserts are the checks."""
    monkeypatch.chdir(tmp_path)
    source = tmp_path / "page.py"
    source.write_text(python_of(page))
    assert "assert" in source.read_text()
    # Worker processes find a page's functions by its module's name.
    monkeypatch.syspath_prepend(tmp_path)
    runpy.run_path(str(source), run_name="page")


def test_timed_words():
    last_lines = run_example("timed_words.py").stdout.splitlines()[-3:]
    assert [line.split()[::6] for line in last_lines] == [
        ["0.04", "THE"],
        ["0.52", "CAT"],
        ["1.00", "SAT"],
    ]


@pytest.mark.needs("rapidocr", "onnxruntime")
def test_a_language_model_behind_rapidocr(tmp_path):
    text = "a quiet little line of faint print follows"
    picture = Image.new("RGB", (168, 21), "white")
    ImageDraw.Draw(picture).text((7, 7), text, "black", ImageFont.load_default(7))
    picture.resize((672, 84), Image.BICUBIC).save(tmp_path / "line.png")
    others = "the old mill burns in the modern village\nhe will fill it till nine, I believe"
    (tmp_path / "corpus").write_text(f"{text}\n{others}\n" * 3)
    lines = run_example(
        "rapidocr_with_model.py", tmp_path / "line.png", tmp_path / "corpus"
    ).stdout.splitlines()
    without, heading, with_model, boxes = lines[-4:]
    assert heading == "with:" and "little line of" in with_model and "little" not in without
    edges = dict(x.split("@") for x in boxes.split()[2:])
    assert 0 < int(edges["little"]) < int(edges["line"]) < 400


@pytest.mark.needs("jiwer", "torch", "transformers")
@pytest.mark.parametrize(("truth", "report"), [("SEE", "25.0 becomes 0.0"), ("SEA", "weight 0,")])
def test_rescoring_uses_a_neural_model_only_where_it_helps(tmp_path, truth, report):
    vocabulary = ctc.numpy.Vocabulary(" ACEINOSTUY", add_blank=True)
    ctc.numpy.Decoder(vocabulary, top_paths=4).save(tmp_path / "decoder.ctc")
    heard, meant = (
        np.eye(len(vocabulary))[[c for x in text for c in (vocabulary.tokens.index(x), 0)]]
        for text in ("I CAN SEA YOU", "I CAN SEE YOU")
    )
    logits, path = np.maximum(12 * heard, 11 * meant), tmp_path / "set.npz"
    np.savez(
        path,
        logits=np.tile(logits, (5, 1)),
        lengths=[len(logits)] * 5,
        transcripts=[f"I CAN {truth} YOU"] * 5,
    )
    arguments = tmp_path / "decoder.ctc", path, path, "--model", "distilbert/distilgpt2"
    assert report in run_example("rescore.py", *arguments).stdout


def test_endless_stream():
    sentences = ["the cat sat on a mat", "a rat ran home", "the storm has come"]
    assert run_example("endless_stream.py", "--chunks=40").stdout.splitlines()[:6] == 2 * sentences


def public_names(name, value):
    if inspect.ismodule(value):
        for member in value.__all__:
            yield from public_names(f"{name}.{member}", getattr(value, member))
        return
    yield name
    if name in ("ctc.Vocabulary", "ctc.LanguageModel", "ctc.Decoder", "ctc.Aligner"):
        yield from (f"{name}.{x}" for x in dir(value) if x[0] != "_" and not hasattr(tf.Module, x))


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text()
    for name in [*public_names("ctc", ctc), *public_names("ctc.numpy", ctc.numpy)]:
        assert re.search(rf"`{re.escape(name)}[`(]", reference), name


def test_every_name_in_the_reference_exists():
    names = re.findall(r"`(ctc\.[\w.]+)", (ROOT / "docs" / "api.md").read_text())
    assert len(names) > 40
    for name in names:
        resolve(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings),
        ]
