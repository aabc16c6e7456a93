"""TensorFlow's Aligner with tensors, in graphs and in SavedModels, and what reads its results."""

import pickle

import numpy as np
import pytest
import tensorflow as tf
from engine.aligner.test_retiming import ASS, SPEECH
from engine.aligner.test_transcripts import ARABIC
from fork_server import run_after_tensorflow
from helpers import needing
from numpy.testing import assert_allclose
from speech import LETTERS, speak

import tf_ctc_ops as ctc

FIELDS = list(ctc.AlignedText.__annotations__)


def plain(out):
    return {name: getattr(out, name).to_list() for name in FIELDS}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
def test_every_form_of_the_frames(kind, dtype):
    logits, truth = speak("A BIG CAT", noise=1)
    probs = tf.nn.softmax(logits / 3)
    values = {"logits": logits / 3, "log_probs": tf.math.log(probs), "probs": probs}[kind]
    ragged = tf.RaggedTensor.from_row_lengths(tf.cast(values, dtype), [len(logits)])
    out = ctc.Aligner(LETTERS, input_kind=kind)(ragged, ["a big cat"])
    assert [x[1:3] for x in out.to_list()[0].words] == truth
    assert_allclose(out.word_confidence[0, 0], np.max(probs[truth[0][0]]), rtol=0.03)


@pytest.mark.parametrize("framework", [needing("torch"), needing("jax.numpy")])
def test_decoder_and_aligner_take_other_frameworks_arrays(framework):
    code = f"""
import {framework} as framework, tf_ctc_ops as ctc
from speech import LETTERS, speak
logits, truth = speak("A CAT")
aligner, decoder = ctc.Aligner(LETTERS), ctc.Decoder(LETTERS)
ends = [[end for _, end in truth]]
for dtype in (framework.float32, framework.bfloat16):
    if "{framework}" == "torch":
        x = framework.tensor(logits, requires_grad=True).to(dtype)
        lengths = framework.tensor([len(x)])
    else:
        x, lengths = framework.array(logits, dtype), framework.array([len(logits)])
    for frames, counts in ((x[None], lengths), (x[None], None), ([x], None)):
        assert aligner(frames, ["a cat"], counts).word_end.to_list() == ends
        streamed = decoder.result(decoder.step(decoder.start(1), frames, counts))
        print(*(out.text[0, 0].numpy().decode() for out in (decoder(frames, counts), streamed)))
"""
    assert run_after_tensorflow(code).splitlines() == ["A CAT A CAT"] * 6


def test_graphs_saved_models_and_pickles(tmp_path):
    logits, aligner = speak("OH A CAT SAT")[0][None], ctc.Aligner(LETTERS)
    texts, lengths = tf.constant(["A big cat. Sat."]), tf.constant([logits.shape[1]])
    expected = plain(aligner(logits, texts))
    specs = [tf.TensorSpec(None), tf.TensorSpec(None, tf.string)]
    assert plain(tf.function(aligner, input_signature=specs)(logits, texts)) == expected
    assert plain(pickle.loads(pickle.dumps(aligner))(logits, texts)) == expected
    tf.saved_model.save(aligner, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert plain(loaded(logits, texts)) == expected
    assert plain(loaded(logits, tf.ragged.constant([["A big cat.", "Sat."]]), lengths)) == expected
    served = loaded.signatures["serving_default"](logits=logits, texts=texts, lengths=lengths)
    assert {name: x.numpy().tolist() for name, x in served.items()} == expected


def test_bad_input_names_its_cause():
    logits, aligner = speak("A")[0][None], ctc.Aligner(LETTERS)
    for arguments, error, message in [
        ((logits, ["a", "b"]), tf.errors.InvalidArgumentError, "texts has batch size 2"),
        ((logits, [b"caf\xe9"]), tf.errors.InvalidArgumentError, "not UTF-8 at byte 3"),
        ((logits, ["a"], [99]), tf.errors.InvalidArgumentError, "lengths"),
        ((logits, "a"), ValueError, r"texts must be \[B\] strings"),
        ((logits, [[1]]), TypeError, "texts"),
        ((logits[..., :5], ["a"]), ValueError, "5 classes, but the vocabulary has 29"),
    ]:
        with pytest.raises(error, match=message):
            aligner(*arguments)
    with pytest.raises(ValueError, match="cannot be compiled with XLA"):
        tf.function(lambda x: aligner(x, ["a"]).word_start.values, jit_compile=True)(logits)


def test_a_subtitle_file_is_converted_where_it_is_known_and_otherwise_refused():
    pytest.importorskip("pysubs2")
    aligner, texts = ctc.Aligner(LETTERS), tf.constant([ASS])
    expected = ctc.numpy.Aligner(LETTERS)([SPEECH], [ASS])
    assert aligner(SPEECH[None], texts).to_list() == expected
    with pytest.raises(tf.errors.InvalidArgumentError, match="in the format ASS"):
        tf.function(aligner)(SPEECH[None], texts)


def test_aligned_words_refuses_another_blank():
    vocabulary = ctc.Vocabulary(["<unk>", "▁a", "▁b", "<pad>"], blank_index=3)
    arguments = vocabulary.encode(["a b"]), 9 * tf.one_hot([[3], [3], [1], [3], [2], [3]], 4)
    with pytest.raises(tf.errors.InvalidArgumentError, match="pass blank_index=3"):
        ctc.aligned_words(ctc.ctc_forced_align(*arguments), vocabulary)
    words = ctc.aligned_words(ctc.ctc_forced_align(*arguments, blank_index=3), vocabulary)
    assert words.start.to_list() == [[2, 4]]


def test_what_was_not_spoken_has_times_of_minus_one():
    out = ctc.Aligner(LETTERS)([speak("_")[0]], ["Hello there."])
    for name in ("word_start", "word_end", "sentence_start", "sentence_end"):
        assert set(getattr(out, name).values.numpy()) == {-1}


@pytest.mark.needs("uroman")
def test_another_script_is_romanised():
    for spoken, text in ARABIC, ("MY IDEM DOMOI", "Мы идем домой."):
        arguments = [speak(spoken)[0]], [text]
        assert ctc.Aligner(LETTERS)(*arguments).to_list() == ctc.numpy.Aligner(LETTERS)(*arguments)


def test_a_picture_of_a_row():
    out = ctc.Aligner(LETTERS)([speak("A")[0], speak("A CAT")[0]], ["a", "A cat."])
    assert [x.get_text() for x in ctc.plot.aligned_text(out, row=1).texts] == ["A", "cat."]


@pytest.mark.parametrize("format", ["srt", "vtt", "json", "textgrid", "ctm"])
def test_subtitles_are_those_of_the_numpy_side(format):
    logits = speak("A CAT _ _ SAT")[0]
    rows, texts = [logits, logits[:0]], ["A splendid cat. Sat!", "Nothing."]

    def subtitles(side):
        outs = side.Aligner(LETTERS)(rows, texts), side.Decoder(LETTERS, top_paths=2)(rows)
        return [side.to_subtitles(out, 50, format) for out in outs]

    assert subtitles(ctc) == subtitles(ctc.numpy)


def test_subtitles_warn_of_nan_and_need_an_eager_result():
    logits = speak("A CAT")[0]
    logits[-1] = np.nan
    for out in ctc.Aligner(LETTERS)([logits], ["A cat."]), ctc.Decoder(LETTERS)([logits]):
        with pytest.warns(UserWarning, match="row 0 have NaN"):
            ctc.to_subtitles(out, 50)
        with pytest.raises(ValueError, match=r"outside tf\.function"):
            tf.function(lambda out=out: ctc.to_subtitles(out, 50))()
