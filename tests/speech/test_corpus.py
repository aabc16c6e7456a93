"""`ctc clips` on a folder: bad files, and runs that stop and go on."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from recordings import RATE, write_media, write_model

from tf_ctc_ops._command import steps
from tf_ctc_ops._command.main import main
from tf_ctc_ops.speech import SpeechModel

pytestmark = pytest.mark.needs("av", "filelock", "pysubs2", "torch", "transformers")

NAMES = "a.wav", "test/a.wav"


@pytest.fixture
def heard(monkeypatch, rng):
    """Writes a corpus, and returns the list of what the command then listens to."""
    write_model()
    model, listened = SpeechModel("model"), []
    Path("corpus/test").mkdir(parents=True)
    for path in (Path("corpus", x) for x in NAMES):
        write_media(str(path), rng.uniform(-0.5, 0.5, 4 * RATE), "pcm_s16le")
        text = model.decoder()(model.listen(path)).text.lower()
        path.with_suffix(".txt").write_text(f"{text}\n\nNobody would ever read this.")

    def listen(path, track):
        listened.append(path.relative_to("corpus").as_posix())
        return SpeechModel.listen(model, path, track=track)

    monkeypatch.setattr(model, "listen", listen)
    monkeypatch.setattr(steps, "SpeechModel", lambda *_, **__: listened.append("load") or model)
    return listened


def cut(output="set", *options):
    return main(["clips", "corpus", "--output", output, "--max-seconds", "2", *options])


def rows(name):
    return [json.loads(line) for line in Path("set", name).read_text().splitlines()]


def content_of(folder):
    return {x.name: x.read_bytes() for x in Path(folder).iterdir() if x.name != ".lock"}


def test_bad_files_are_listed_and_the_rest_go_on(heard, capsys):
    for name in "broken.mp3", "broken.txt", "a.jpg", "._a.wav", "README.txt":
        Path("corpus", name).write_text("Not sound.")
    for name in "lonely.wav", "unrelated.wav":
        shutil.copy("corpus/a.wav", f"corpus/{name}")
    Path("corpus/unrelated.txt").write_text("Quite another text, of which nothing was said.")
    for _ in range(2):
        assert cut() == 1 and "3 of 5 recordings failed" in capsys.readouterr().err
        assert {x["source"] for x in rows("metadata.jsonl")} == set(NAMES)
        reasons = [(x["source"], x["reason"]) for x in rows("dropped.jsonl") if "text" not in x]
        expected = "not audio or video", "no text with the same stem", "almost nothing matched"
        assert [x for x, _ in reasons] == ["broken.mp3", "lonely.wav", "unrelated.wav"]
        assert all(x in reason for x, (_, reason) in zip(expected, reasons, strict=True))
    assert heard.count("load") == 2 and heard.count("a.wav") == 1
    unspoken = {"text": "Nobody would ever read this.", "reason": "it was not spoken"}
    assert {"source": "a.wav", **unspoken} in rows("dropped.jsonl")


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_run_that_stops_at_any_write_goes_on_with_nothing_lost_or_doubled(heard, is_killed):
    assert cut("whole") == 0
    expected = content_of("whole")
    # Each clip is one write, and each recording has three more.
    for writes in range(len(expected) - 3 + 3 * len(NAMES)):
        shutil.rmtree("set", ignore_errors=True)
        left = iter(range(writes))

        def tear(descriptor, left=left):
            if next(left, None) is None:
                os.ftruncate(descriptor, max(os.fstat(descriptor).st_size - 9, 0))
                shutil.copytree("set", "as_killed")
                raise OSError(errno.ENOSPC, "No space left on device")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", tear)
            assert cut() == 1
        shutil.rmtree("set" if is_killed else "as_killed")
        if is_killed:
            os.rename("as_killed", "set")
        else:
            assert {x["file_name"] for x in rows("metadata.jsonl")} == {
                x.name for x in Path("set").glob("*.wav")
            }
        assert cut() == 0 and content_of("set") == expected


def test_only_a_changed_source_is_cut_again_and_edited_rows_stay(heard):
    assert cut() == 0
    before = rows("metadata.jsonl")
    before[-1]["text"] = "corrected"
    Path("set/metadata.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in before))
    Path("corpus/a.txt").write_text(Path("corpus/a.txt").read_text().upper() + "\n")
    heard.clear()
    assert cut() == cut() == 0 and heard == ["load", "a.wav"]
    after = rows("metadata.jsonl")
    assert len(after) == len(before) and before[-1] in after and after[-1]["text"].isupper()


def test_a_renamed_recording_is_not_doubled_and_a_removed_one_is_not_lost(heard):
    assert cut() == 0
    count = len(rows("metadata.jsonl"))
    shutil.rmtree("corpus/test")
    for suffix in ".wav", ".txt":
        os.rename(f"corpus/a{suffix}", f"corpus/b{suffix}")
    assert cut() == 0 and {x["source"] for x in rows("metadata.jsonl")} == {"b.wav", "test/a.wav"}
    assert len(rows("metadata.jsonl")) == len(list(Path("set").glob("*.wav"))) == count


def test_other_settings_and_a_second_run_at_once_are_refused(heard, capsys):
    import filelock

    assert cut() == 0
    before = content_of("set")
    assert cut("set", "--min-confidence", "0.9") == 1
    assert "'min_confidence': 0.3" in capsys.readouterr().err
    with filelock.FileLock("set/.lock"):
        assert cut() == 1 and "another run is writing" in capsys.readouterr().err
    assert content_of("set") == before


def test_an_output_inside_the_corpus_is_no_source(heard):
    assert cut("corpus/set") == cut("corpus/set") == 0 and heard == ["load", *NAMES]
