"""tf_ctc.h and libtf_ctc.so, as the package ships them."""

import subprocess
from pathlib import Path

import tf_ctc_ops as ctc

HERE = Path(__file__).parent


def test_from_c99(tmp_path):
    folder, program = ctc.sysconfig.get_lib(), tmp_path / "interface_test"
    flags = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ctc.sysconfig.get_include()}",
    ]
    libraries = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltf_ctc", "-lm"]
    subprocess.run(["cc", *flags, HERE / "interface_test.c", *libraries, "-o", program], check=True)
    vocabulary, model = (
        ctc.Vocabulary(" ackt", add_blank=True),
        ctc.LanguageModel.from_text(["a cat"]),
    )
    ctc.Decoder(vocabulary, language_model=model, top_paths=2).save(tmp_path / "cats.ctc")
    for path in HERE / "cats.ctc", tmp_path / "cats.ctc":
        assert subprocess.run([program, path], capture_output=True, text=True).stdout == "passed\n"
