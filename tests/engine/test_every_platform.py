"""What differs between operating systems. tools/check_wheels.sh runs this on each of them."""

import _thread
import multiprocessing
import signal
import threading
import time

import numpy as np
import pytest
from plain_stored_forms import ARPA, TEXTS, VOCABULARY, sample_logits

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops import sysconfig
from tf_ctc_ops._command.main import main


@pytest.fixture
def decoder():
    return ctc.Decoder(VOCABULARY, language_model=ctc.LanguageModel.from_text(TEXTS))


def test_the_best_instruction_set_is_found():
    core = np.core if np.__version__.startswith("1.") else np._core
    has = core._multiarray_umath.__cpu_features__
    on_x86 = "avx512" if has.get("AVX512_SKX") else "avx2" if has.get("AVX2") else "baseline"
    assert sysconfig.get_build_info()["simd"] == ("neon" if has.get("ASIMD") else on_x86)


def test_decoding_and_aligning(simd_target, decoder):
    logits = sample_logits()
    assert [x.text for x in decoder(logits, pattern=set(TEXTS))] == TEXTS
    out = ctc.Aligner(VOCABULARY)(logits[0], "The cat sat on a mat.")
    assert [word.start for word in out.words] == [0, 8, 16, 24, 30, 34]
    assert "The cat sat on a mat." in ctc.to_subtitles(out, 50)


@pytest.mark.parametrize("name", ["décodeur 北京.ctc", "decoder.ctc.gz"])
def test_a_file_can_be_replaced_and_deleted_while_it_is_loaded(tmp_path, decoder, name):
    decoder.save(tmp_path / name)
    loaded = ctc.Decoder.load(tmp_path / name)
    ctc.Decoder(VOCABULARY).save(tmp_path / name)
    assert ctc.Decoder.load(tmp_path / name).weights != decoder.weights
    (tmp_path / name).unlink()
    assert loaded(sample_logits()) == decoder(sample_logits())


def test_a_language_model_is_written_with_the_same_bytes(tmp_path):
    model = ctc.LanguageModel.from_file(ARPA)
    model.to_arpa(tmp_path / "model.arpa")
    assert b"\r" not in (tmp_path / "model.arpa").read_bytes()
    assert ctc.LanguageModel.from_file(tmp_path / "model.arpa").score(TEXTS[0]) == model.score(
        TEXTS[0]
    )


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_worker_starts_threads_of_its_own(decoder):
    batch = np.tile(sample_logits(), (8, 9, 1))
    expected = decoder(batch)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(decoder, [batch]).get(120) == expected


def test_ctrl_c_stops_a_long_call(rng, request):
    """This raises the signal's flag without ending a wait, as Ctrl-C does on Windows."""
    decoder, logits = ctc.Decoder(VOCABULARY, beam_width=5000), rng.normal(size=(300_000, 12))
    # A shell starts a background job with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    threading.Timer(0.5, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        decoder(logits)
    assert time.monotonic() - start < 30  # The whole call would take minutes.


def test_an_error_crosses_the_library_as_a_message():
    with pytest.raises(ValueError, match="back-reference"):
        ctc.Decoder(VOCABULARY, pattern=r"(a)\1")


def test_the_command_checks_the_build(capsys, monkeypatch):
    monkeypatch.setattr("tf_ctc_ops._base.native.op_libraries", dict)
    assert main(["check"]) == 0
    assert "NumPy           text          ok" in capsys.readouterr().out
