"""tf_ctc.h and libtf_ctc.so, as the package ships them."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops import sysconfig
from tf_ctc_ops._base import native

FOLDER = ROOT / "tests" / "c"


def test_from_c99(tmp_path):
    lib, program = sysconfig.get_lib(), tmp_path / "interface_test"
    flags = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{sysconfig.get_include()}",
    ]
    libraries = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltf_ctc", "-lm"]
    subprocess.run(
        ["cc", *flags, FOLDER / "interface_test.c", *libraries, "-o", program], check=True
    )
    vocabulary, model = (
        ctc.Vocabulary(" ackt", add_blank=True),
        ctc.LanguageModel.from_text(["a cat"]),
    )
    ctc.Decoder(vocabulary, language_model=model, top_paths=2).save(tmp_path / "cats.ctc")
    for path in FOLDER / "cats.ctc", tmp_path / "cats.ctc":
        assert subprocess.run([program, path], capture_output=True, text=True).stdout == "passed\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mapped files")
@pytest.mark.parametrize(("function", "maps"), [("open", False), ("open_mapped", True)])
def test_a_file_is_mapped_only_if_asked(tmp_path, function, maps):
    path = shutil.copy(FOLDER / "cats.ctc", tmp_path)
    open_decoder = native.library()[f"tf_ctc_decoder_{function}"]
    open_decoder.restype = ctypes.c_void_p
    decoder = open_decoder(path.encode())
    assert decoder and (path in Path("/proc/self/maps").read_text()) == maps
    native.library()["tf_ctc_decoder_close"](ctypes.c_void_p(decoder))
