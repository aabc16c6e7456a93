"""Threads, worker processes, Ctrl-C, memory, and the files that are written."""

import concurrent.futures
import multiprocessing
import os
import resource
import shutil
import sys
from pathlib import Path

import pytest
from arpa_models import SENTENCES, babble
from helpers import run_python

import tf_ctc_ops
import tf_ctc_ops.numpy as ctc

LETTERS = ctc.Vocabulary(" acehmnorst", add_blank=True)
MODEL = ctc.LanguageModel.from_text(SENTENCES)
DECODER = ctc.Decoder(LETTERS, language_model=MODEL)
PRELUDE = """
import gc, multiprocessing, os, re, signal, sys, threading, time, numpy as np
import tf_ctc_ops, tf_ctc_ops.numpy as ctc
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
vocabulary = ctc.Vocabulary(" abcdefghijklmnopqrstuvwxyz", add_blank=True)
rng = np.random.default_rng(0)
"""
COPIES_OF_A_LIST = """
vocabulary = ctc.Vocabulary(map(chr, range(0x4E00, 0x4E00 + 999)), add_blank=True)
decoder, aligner = ctc.Decoder(vocabulary), ctc.Aligner(vocabulary)
logits = np.full((40_000, 1000), -9, "f")
logits[:, 0] = 9
decoder([logits[:9]]), aligner([logits[:9]], ["一"])
before = megabytes("VmHWM")
decoder([logits]), aligner([logits], ["一"])
print((megabytes("VmHWM") - before) * 2**20 / logits.nbytes)
"""


def run(code, *arguments, **options):
    return run_python(PRELUDE + code, *arguments, **options).split()


def test_a_build_without_tensorflow_never_imports_it(tmp_path):
    """The process finds a copy of the package that lacks the ops, whatever else is installed."""
    ignored = shutil.ignore_patterns("libtf_ctc_ops*", "op_libraries.json")
    shutil.copytree(Path(tf_ctc_ops.__file__).parent, tmp_path / "tf_ctc_ops", ignore=ignored)
    code = """
from tf_ctc_ops._command import self_check
assert self_check.run()
logits = 9 * np.eye(28)[[4, 2, 21]]
model = ctc.LanguageModel.from_text(["cat"])
decoder = ctc.Decoder(vocabulary, language_model=model, lexicon=["cat"])
assert decoder.tune([logits], ["cat"], progress=False).word_error_rate == 0
assert "Cat." in ctc.to_subtitles(ctc.Aligner(vocabulary)(logits, "Cat."), 50)
for call, cause in (
    (lambda: tf_ctc_ops.Decoder, "Use tf_ctc_ops.numpy.Decoder"),
    (lambda: ctc.Decoder.load("ram://decoder"), "only local files"),
):
    try:
        call()
    except (ImportError, ValueError) as error:
        print(cause in str(error))
print("tensorflow" in sys.modules, threading.active_count())
"""
    assert run(code, cwd=tmp_path)[-4:] == ["True", "True", "False", "1"]


def test_threads_share_a_decoder(rng):
    rows = list(babble(rng, LETTERS, 32, 300))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(DECODER, rows)) == DECODER(rows)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_processes(method):
    """The parent has used its own threads before the workers start."""
    code = """
decoder = ctc.Decoder(vocabulary, language_model=ctc.LanguageModel.from_text(["a cat"]))
batches = list(3 * rng.standard_normal((3, 8, 200, 28)))
expected = list(map(decoder, batches))
with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
    print(pool.map_async(decoder, batches).get(120) == expected)
"""
    assert run(code, method) == ["True"]


@pytest.mark.parametrize(
    "call", ["decoder(logits)", "stream.step(logits)", "aligner([logits] * 999, texts)"]
)
def test_ctrl_c_stops_a_long_call(call):
    """Each would take minutes. The timer's thread can only run if the GIL is free."""
    code = f"""
decoder, aligner = ctc.Decoder(vocabulary, beam_width=5000), ctc.Aligner(vocabulary)
stream, logits = decoder.stream(), rng.standard_normal((200_000, 28))
texts = ["a cat. " * 999] * 999
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped", repr(stream.result().text), decoder(9 * np.eye(28)[[2]]).text)
"""
    assert run("signal.alarm(60)" + code) == ["stopped", "''", "a"]


def test_a_list_of_arrays_is_not_copied():
    (copies,) = run(COPIES_OF_A_LIST)
    assert float(copies) < 0.2


@pytest.mark.parametrize("kind", ["decoder", "model"])
def test_a_loaded_file_can_be_overwritten(tmp_path, rng, kind):
    path, logits = tmp_path / "file", babble(rng, LETTERS, 1, 50)
    (DECODER if kind == "decoder" else MODEL).save(path)
    loaded = (
        ctc.Decoder.load(path)
        if kind == "decoder"
        else ctc.Decoder(LETTERS, language_model=ctc.LanguageModel.from_file(path))
    )
    path.write_bytes(bytes(path.stat().st_size))
    assert loaded(logits) == DECODER(logits)


FORK_BESIDE_PATTERNS = """
import itertools, os, signal, threading
import numpy as np
import tf_ctc_ops.numpy as ctc

decoder = ctc.Decoder(ctc.Vocabulary("abc0123456789", add_blank=True))
logits = 20 * np.eye(14)[[1, 0, 2, 3]]
requests = (decoder(logits, pattern=f"[a-c]+|{i}") for i in itertools.count())
threading.Thread(target=all, args=[requests], daemon=True).start()
for attempt in range(300):
    if not (child := os.fork()):
        signal.alarm(10)
        os._exit(decoder(logits, pattern="[a-c]+").text != "abc")
    assert os.waitpid(child, 0)[1] == 0
print("done", flush=True)
os._exit(0)
"""


def test_a_fork_beside_a_thread_with_patterns_never_hangs():
    assert run(FORK_BESIDE_PATTERNS) == ["done"]


def test_a_mapped_file_can_be_replaced(tmp_path, rng):
    path, logits = tmp_path / "file", babble(rng, LETTERS, 1, 50)
    DECODER.save(path)
    loaded = ctc.Decoder.load(path, mmap=True)
    assert str(path) in Path("/proc/self/maps").read_text()
    ctc.Decoder(LETTERS).save(path)
    assert loaded(logits) == DECODER(logits)
    del loaded
    assert str(path) not in Path("/proc/self/maps").read_text()


WRITERS = {"decoder": DECODER.save, "model": MODEL.save, "arpa": MODEL.to_arpa}
each_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@each_writer
def test_saving_keeps_a_link_a_mode_and_a_pipe(tmp_path, write):
    target, link, pipe = (tmp_path / name for name in ("target", "link", "pipe"))
    target.touch(0o600)
    link.symlink_to(target)
    write(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        write(pipe)
        assert received.result() == target.read_bytes() != b""
    assert pipe.is_fifo()


@each_writer
def test_a_failed_write_is_an_os_error_and_loses_nothing(tmp_path, monkeypatch, write):
    # Under the limit on a file's size, an import would leave truncated bytecode behind.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "file").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    sys.stdout.flush()
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*file"):
            write(tmp_path / "file")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [x.read_text() for x in tmp_path.iterdir()] == ["old"]
    with pytest.raises(FileNotFoundError, match="absent/file"):
        write(tmp_path / "absent" / "file")
    with pytest.raises(IsADirectoryError):
        write(tmp_path)
