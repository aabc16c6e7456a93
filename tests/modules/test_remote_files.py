"""With TensorFlow, paths may be on any of its file systems. `ram://` stands for them."""

import pytest
import tensorflow as tf
import through_ops
from arpa_models import SENTENCES, babble
from engine import test_files

import tf_ctc_ops as ctc
import tf_ctc_ops.numpy as plain


@pytest.mark.parametrize("side", [through_ops, plain], ids=["tensorflow", "numpy"])
@pytest.mark.parametrize("form", test_files.SAVED_AS)
@pytest.mark.parametrize("reader", test_files.READERS)
def test_saved_forms(monkeypatch, reader, form, side):
    monkeypatch.setattr(test_files, "ctc", side)
    text, read, expected = test_files.READERS[reader]
    with tf.io.gfile.GFile("ram://files/input", "wb") as file:
        file.write(test_files.SAVED_AS[form](text))
    assert read("ram://files/input") == expected
    tf.io.gfile.remove("ram://files/input")


def test_a_decoder(rng):
    letters = plain.Vocabulary(" acehmnorst", add_blank=True)
    decoder = plain.Decoder(letters, language_model=plain.LanguageModel.from_text(SENTENCES))
    decoder.save("ram://files/decoder")
    logits = babble(rng, letters, 1, 50)
    assert ctc.Decoder.load("ram://files/decoder")(logits).to_list() == decoder(logits)
