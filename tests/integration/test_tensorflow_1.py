"""Everything that is built from stock ops, in a plain graph and in a TensorFlow 1 program.

There, `==` compares tensors by identity and an axis's size is a `Dimension`. The contract tests of
the kernels run in these modes too; see `execution_mode` in conftest.py.
"""

import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from graph_modes import in_session
from helpers import ROOT, loss_and_gradient, random_batch
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc
from tf_ctc_ops.keras import _edit_distance

VOCABULARY = ctc.Vocabulary("abcde ", add_blank=True)


def batch_major(logits):
    return tf.transpose(logits, [1, 0, 2])


def masked(batch, logits):
    return ctc.keras.MaskFrames()(batch_major(logits), batch.logit_length)


def error_counts(batch, logits, words):
    table = _edit_distance.byte_table([b"", b"a", b"b", b"c", b"d", b"\xc3\xa9", b" "])
    guess = ctc.keras.CTCDecoder(backend="portable")(batch_major(logits))["tokens"]
    rows = (
        _edit_distance.text_symbols(x, table, words) for x in (guess, tf.constant(batch.labels))
    )
    return _edit_distance.edit_distance(*rows)


RESULTS = {
    "portable greedy": lambda b, x: ctc.ctc_greedy_decoder(x, b.logit_length, backend="portable"),
    "masked greedy": lambda b, x: ctc.keras.CTCDecoder(VOCABULARY)(masked(b, x)),
    "character errors": lambda b, x: error_counts(b, x, words=False),
    "word errors": lambda b, x: error_counts(b, x, words=True),
    "text": lambda b, x: ctc.Decoder(VOCABULARY)(batch_major(x), b.logit_length).text,
}
LOSSES = {
    "portable": lambda b, x: ctc.ctc_loss(**b.arguments(logits=x), backend="portable"),
    "portable, padded": lambda b, x: ctc.ctc_loss(
        np.pad(b.labels, [(0, 0), (0, 3)]), x, backend="portable", delay_penalty=0.1
    ),
    "Keras": lambda b, x: ctc.keras.CTCLoss(norm_by_label_length=True, norm_by_times=True)(
        np.pad(b.labels, [(0, 0), (0, 3)]).astype(np.float32), masked(b, x)
    ),
}
each_mode = pytest.mark.parametrize("mode", ["graph", "v1"])


@each_mode
@pytest.mark.parametrize("name", RESULTS)
def test_results_are_the_eager_ones(rng, name, mode):
    batch = random_batch(rng)
    arguments = batch, tf.constant(batch.logits)
    results = RESULTS[name](*arguments), in_session(RESULTS[name], mode)(*arguments)
    for a, b in zip(*(tf.nest.flatten(x, expand_composites=True) for x in results), strict=True):
        (assert_allclose if a.dtype.is_floating else assert_array_equal)(a, b)


@each_mode
@pytest.mark.parametrize("name", LOSSES)
def test_losses_and_gradients_are_the_eager_ones(rng, name, mode):
    batch = random_batch(rng)

    def loss(logits):
        return LOSSES[name](batch, logits)

    results = (loss_and_gradient(f, logits=batch.logits) for f in (loss, in_session(loss, mode)))
    for expected, actual in zip(*results, strict=True):
        assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


def test_a_program_that_disables_v2_behaviour():
    code = """
import sys, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
import tf_ctc_ops as ctc
vocabulary = ctc.Vocabulary(" actehmnors", -1, add_blank=True)
labels, logits = vocabulary.encode(["a cat"]), tf.placeholder(tf.float32, [None, 1, 12])
losses = [nn.ctc_loss(labels.to_sparse(), logits, [5]) for nn in (tf.nn, ctc.compat.v1)]
gradients = [tf.gradients(loss, logits)[0] for loss in losses]
decoders = ctc.compat.v1.ctc_greedy_decoder, ctc.compat.v1.ctc_beam_search_decoder
texts = [vocabulary.decode(decode(logits, [5])[0][0])[0] for decode in decoders]
model = ctc.LanguageModel.from_file(sys.argv[1])
decoder = ctc.Decoder(vocabulary, language_model=model, lexicon=["a", "cat"])
texts.append(decoder(tf.transpose(logits, [1, 0, 2])).text[0, 0])
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    feed = {logits: session.run(9 * tf.one_hot([[1], [0], [2], [1], [3]], 12))}
    (a, b), (c, d), texts = session.run([losses, gradients, texts], feed)
print(abs(a - b).max() < 1e-5, abs(c - d).max() < 1e-5, *map(bytes.decode, texts), sep=",")
"""
    printed = run_after_tensorflow(code, ROOT / "tests" / "support" / "tiny.arpa")
    assert printed.strip() == "True,True,a cat,a cat,a cat"
