"""Each Keras class, called directly."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import loss_and_gradient, random_batch, rows_of
from numpy.testing import assert_allclose, assert_array_equal
from oracles import levenshtein

import tf_ctc_ops as ctc

InvalidArgument = tf.errors.InvalidArgumentError


@pytest.fixture
def batch(rng):
    return random_batch(rng)


def batch_major(batch):
    logits = batch.logits.transpose(1, 0, 2).copy()
    logits[np.arange(logits.shape[1]) >= batch.logit_length[:, None]] = np.nan
    return logits


@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
@pytest.mark.parametrize("norm_by_times", [False, True])
def test_masked_frames_change_no_loss_or_gradient(rng, kind, norm_by_times):
    batch = random_batch(rng, blank=-1)
    batch.logits, batch.logit_length[1], batch.label_length[1] = np.abs(batch.logits), 2, 3
    options = {"input_kind": kind, "norm_by_times": norm_by_times, "on_infeasible": "inf"}

    def masked_loss(logits):
        masked = ctc.keras.MaskFrames(-1, input_kind=kind)(logits, batch.logit_length[:, None])
        return ctc.keras.CTCLoss(-1, reduction=None, **options)(batch.ragged_labels(), masked)

    losses, gradient = loss_and_gradient(masked_loss, logits=batch_major(batch))
    expected_losses, expected_gradient = loss_and_gradient(**batch.arguments(), **options)
    assert_allclose(losses, expected_losses, rtol=1e-6)
    assert_allclose(gradient.transpose(1, 0, 2), expected_gradient, atol=1e-6, rtol=1e-5)


def test_mask_frames_values_and_errors():
    mask = ctc.keras.MaskFrames(1)
    assert_array_equal(mask(np.ones((2, 1, 2), np.float16), [1, 0]), [[[1, 1]], [[-np.inf, 0]]])
    for lengths, message in (
        ([1, 2], r"row\W+1\W+is\W+2"),
        ([1], "batch size"),
        ([1, 0.5], "whole"),
    ):
        with pytest.raises(InvalidArgument, match=message):
            mask(np.ones((2, 1, 2)), np.array(lengths))


@pytest.mark.parametrize("side", ["pre", "post"])
def test_keras_masks_are_honoured(batch, side):
    rows = [batch.logits[:n, i] for i, n in enumerate(batch.logit_length)]
    masked = keras.layers.Masking()(keras.utils.pad_sequences(rows, padding=side, dtype="float32"))
    losses = ctc.keras.CTCLoss(reduction=None)(batch.ragged_labels(), masked)
    assert_allclose(losses, batch.expected()[0], rtol=1e-6)
    (greedy,), _ = ctc.ctc_greedy_decoder(batch.logits, batch.logit_length, blank_index=0)
    assert_array_equal(ctc.keras.CTCDecoder()(masked)["length"], [*map(len, rows_of(greedy))])
    assert ctc.keras.CharacterErrorRate()(greedy, masked) == 0


@pytest.mark.parametrize(
    "reduction", ["sum_over_batch_size", "sum", "mean_with_sample_weight", None]
)
def test_replaces_keras_ctc(batch, reduction):
    arguments = batch.ragged_labels().to_tensor(), batch.logits.transpose(1, 0, 2), np.arange(5.0)
    expected = keras.losses.CTC(reduction=reduction)(*arguments)
    assert_allclose(ctc.keras.CTCLoss(reduction=reduction)(*arguments), expected, rtol=1e-5)


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_norm_by_label_length(batch, form):
    batch.label_length[2] = 0
    labels = (
        batch.ragged_labels().to_tensor(-1)
        if form == "dense"
        else batch.ragged_labels().to_sparse()
    )
    logits = ctc.keras.MaskFrames()(batch_major(batch), batch.logit_length)
    expected = np.mean(batch.expected()[0] / np.maximum(batch.label_length, 1))
    assert_allclose(
        ctc.keras.CTCLoss(norm_by_label_length=True)(labels, logits), expected, rtol=1e-6
    )


def test_float_labels_and_lengths_survive_a_half_policy():
    labels, lengths = np.array([[2049.0]], np.float32), np.array([301.0], np.float32)
    logits = np.zeros((1, 302, 2050), np.float16)
    logits[..., 2049] = 3
    expected = ctc.ctc_loss([[2049]], logits.astype(np.float32), [1], [301], False)[0]
    layer = ctc.keras.CTCLossLayer(dtype="mixed_bfloat16")
    assert_array_equal(layer(labels, logits, logit_length=lengths), logits)
    masked = ctc.keras.MaskFrames(dtype="mixed_bfloat16")(logits, lengths)
    for loss in (layer.losses[0], ctc.keras.CTCLoss(dtype="mixed_float16")(labels, masked)):
        assert loss.dtype == tf.float32
        assert_allclose(loss, expected, rtol=1e-6)


def test_an_infeasible_row_warns_once_with_the_cause_and_the_cure():
    code = """
import os, keras, numpy as np, tf_ctc_ops as ctc
os.dup2(1, 2)
for options in ({}, {"on_infeasible": "zero"}, {"backend": "portable"}):
    model = keras.Sequential([keras.Input((2, 1)), keras.layers.Dense(3)])
    model.compile("sgd", ctc.keras.CTCLoss(**options), jit_compile=False)
    for _ in range(2):
        print("loss", model.train_on_batch(np.ones((1, 2, 1)), np.ones((1, 2))), flush=True)
    print("=====", flush=True)
"""
    default, zero, portable, _ = run_after_tensorflow(code).split("=====")
    for output, loss in ((default, "inf"), (zero, "0.0"), (portable, "inf")):
        assert output.count(f"loss {loss}") == 2
        assert output.count("has no alignment") == output.count("less stride or pooling") == 1
    assert "These labels need 3 frames, but the row has 2" in default


@pytest.mark.parametrize("options", [{}, {"backend": "portable"}, {"beam_width": 16}])
@pytest.mark.parametrize("kind", ["logits", "log_probs", "probs"])
@pytest.mark.parametrize("is_named", [False, True])
def test_decoder_output(kind, options, is_named):
    probs = 0.05 + 0.8 * np.eye(4, dtype=np.float32)[[[1, 1, 0, 1, 3, 2], [2, 0, 0, 1, 1, 1]]]
    values = {"logits": np.log(probs) + 5, "log_probs": np.log(probs), "probs": probs}[kind]
    kind = kind if is_named else "auto"
    decoder = ctc.keras.CTCDecoder(ctc.Vocabulary("_ab "), input_kind=kind, **options)
    masked = ctc.keras.MaskFrames(input_kind=kind)(values, [6, 2])
    for result in (decoder(values, [6, 2]), decoder(masked)):
        assert_array_equal(result["tokens"], [[1, 1, 3, 2, -1, -1], [2, -1, -1, -1, -1, -1]])
        assert_array_equal(result["length"], [4, 1])
        assert_array_equal(result["text"], [b"aa b", b"b"])
        # A beam adds the paths "bb" and "_b", and "b " and " b", which spell the same text.
        paths = 0.85 * 0.85 + (2 * (0.85 * 0.05 + 0.05 * 0.05) if "beam_width" in options else 0)
        assert_allclose(result["score"][1], np.log(paths), rtol=1e-5)


def test_decoder_top_paths(batch):
    decoder = ctc.keras.CTCDecoder(ctc.Vocabulary("_abcdef"), 8, top_paths=3)
    result = decoder(batch_major(batch), batch.logit_length)
    paths, scores = ctc.ctc_beam_search_decoder(
        batch.logits, batch.logit_length, 8, 3, blank_index=0
    )
    assert_array_equal(result["score"], scores)
    for i, path in enumerate(paths):
        assert tf.RaggedTensor.from_tensor(result["tokens"][:, i], padding=-1).to_list() == rows_of(
            path
        )
    symbolic = decoder(keras.Input((40, 7), 5))
    assert {k: (v.shape, v.dtype) for k, v in symbolic.items()} == {
        k: (tuple(v.shape), v.dtype.name) for k, v in result.items()
    }


def test_decoder_options():
    vocabulary = ctc.Vocabulary("_ab")
    decoders = [ctc.keras.CTCDecoder(*x) for x in ([], [vocabulary], [None, 4])]
    assert [decoder.supports_jit for decoder in decoders] == [True, False, False]
    with pytest.raises(ValueError, match="4 classes, but the vocabulary has 3"):
        decoders[1](keras.Input((None, 4)))
    with pytest.raises(ValueError, match="need a beam_width"):
        ctc.keras.CTCDecoder(top_paths=2)
    with pytest.raises(ValueError, match="only greedily"):
        ctc.keras.CTCDecoder(beam_width=2, backend="portable")
    with pytest.raises(ValueError, match="the vocabulary's is 0"):
        ctc.keras.CTCDecoder(vocabulary, blank_index=1)


LETTERS = ["<pad>", "|", "a", "b", "é", "語", "<s>"]
SENTENCEPIECE = ["<blk>", "▁", "▁ab", "a", "b", "▁語é", "<unk>"]
WORDPIECE = ["[PAD]", "a", "##b", "ab", "##語", "ba", "##a"]


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize(
    ("unit", "tokens", "backend"),
    [
        *(
            (unit, x, "auto")
            for unit in ("characters", "words")
            for x in (LETTERS, SENTENCEPIECE, WORDPIECE)
        ),
        ("labels", "_abcdef", "auto"),
        ("labels", "_abcdef", "portable"),
        ("characters", SENTENCEPIECE, "portable"),
        ("words", WORDPIECE, "portable"),
    ],
)
def test_error_rates(rng, unit, tokens, backend, jit):
    """Each form of labels has a batch. The portable form is slow to trace, so it traces one."""
    vocabulary = ctc.Vocabulary(tokens)
    metric_class = ctc.keras.WordErrorRate if unit == "words" else ctc.keras.CharacterErrorRate
    metric = metric_class(None if unit == "labels" else vocabulary, backend=backend)
    split = str.split if unit == "words" else list
    in_a_graph = tf.function(metric.update_state, jit_compile=jit)
    edits = length = 0
    for form, frames, width in (("ragged", 8, 14), ("dense", 20, 6)):
        update = in_a_graph if backend == "auto" or form == "dense" else metric.update_state
        batch = random_batch(rng, 30, frames, width)
        batch.logit_length[1], batch.label_length[2], weights = 0, 0, rng.integers(0, 3, 30)
        labels = batch.ragged_labels() if form == "ragged" else batch.ragged_labels().to_tensor()
        update(labels, ctc.keras.MaskFrames()(batch_major(batch), batch.logit_length), weights)
        (greedy,), _ = ctc.ctc_greedy_decoder(batch.logits, batch.logit_length, blank_index=0)
        guesses, truths = (
            [split(t.decode()) for t in vocabulary.decode(x).numpy()] for x in (greedy, labels)
        )
        edits += weights @ [*map(levenshtein, guesses, truths)]
        length += weights @ [*map(len, truths)]
    assert_allclose(metric.result(), edits / length, rtol=1e-6)
    metric.reset_state()
    assert metric.result() == 0


def test_error_rates_of_a_batch_whose_size_depends_on_data_under_xla():
    metric = ctc.keras.CharacterErrorRate(ctc.Vocabulary("_ab"))
    logits, labels = (
        np.eye(3, dtype="f")[[[1, 2, 2], [2, 2, 2], [1, 0, 1]]],
        [[1, 2], [1, 1], [2, 1]],
    )

    @tf.function(jit_compile=True)
    def update(keep):
        metric.update_state(tf.boolean_mask(labels, keep), tf.boolean_mask(logits, keep))

    update(tf.constant([True, False, True]))
    assert metric.result() == 1 / 4


def test_a_word_bonus_of_zero_changes_nothing(batch):
    vocabulary, arguments = ctc.Vocabulary("_abcde "), (batch_major(batch), batch.logit_length)
    plain = ctc.keras.CTCDecoder(vocabulary, 8, top_paths=4)(*arguments)
    with_bonus = ctc.keras.CTCDecoder(vocabulary, 8, top_paths=4, word_bonus=0)(*arguments)
    unpruned = {"token_threshold": None, "beam_threshold": None}
    out = ctc.Decoder(vocabulary, beam_width=8, top_paths=4, **unpruned)(*arguments)
    for name in plain:
        assert_array_equal(plain[name], with_bonus[name])
    assert_array_equal(plain["text"], out.text)
    assert_array_equal(plain["score"], out.score)
