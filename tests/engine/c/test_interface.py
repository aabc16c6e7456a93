"""tf_ctc.h and libtf_ctc.so, as the package ships them."""

import subprocess

from helpers import ROOT

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops import sysconfig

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
