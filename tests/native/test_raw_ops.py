"""Nothing that a caller passes to an op may crash the process."""

import concurrent.futures
import inspect

import numpy as np
import pytest
import tensorflow as tf
from helpers import ROOT

import tf_ctc_ops.numpy as ctc
from tf_ctc_ops._base import native
from tf_ctc_ops._tensorflow.library import ops

LATTICE = {
    "logits": np.zeros((4, 2, 5), np.float32),
    "labels": np.array([[1, 2], [3, 3]]),
    "label_length": [np.array([2, 1])],
    "logit_length": [np.array([4, 3], np.int32)],
    "blank_index": 0,
    "time_major": True,
}
DECODER = {"inputs": LATTICE["logits"], "sequence_length": np.array([4, 3]), "blank_index": -1}
GRADIENT = LATTICE | {
    "upstream": np.ones(2, np.float32),
    "saved_posteriors": np.ones((2, 4, 3), np.float32),
    "saved_normalizers": np.ones((2, 2, 4), np.float32),
    "delay_penalty": 0.5,
}
MODEL = ctc.LanguageModel.from_file(ROOT / "tests" / "support" / "tiny.arpa")._tables
WORDS = np.array([b"a", b"cat"], object)
SPELLINGS = np.array([b"", b"a", b"ca", b"t", b" "], object)
SEARCH = {
    "beam": np.zeros((4, 0), np.int64),
    "history": np.zeros((4, 0), np.int32),
    "weights": np.ones(3, np.float32),
    "hotwords": WORDS,
    "boosts": np.ones(2, np.float32),
    "spellings": SPELLINGS,
    "model_spellings": SPELLINGS,
    "language_model": MODEL,
    "lexicon": ops.tf_ctc_build_lexicon(WORDS).numpy(),
    "blank_index": 0,
    "beam_width": 3,
    "top_paths": 2,
    "tokens_are_words": False,
}
CHUNK = {"logits": LATTICE["logits"], "lengths": [np.array([2, 2, 1, 0])], "beam_threshold": 9.0}
STATE = ops.tf_ctc_text_search_step(**SEARCH, **CHUNK)
SEARCH |= {"beam": STATE.next_beam.numpy(), "history": STATE.next_history.numpy()}
DECODING = {
    key: x for key, x in SEARCH.items() if key not in ("model_spellings", "tokens_are_words")
}
DECODING |= {"unit_words": np.array([], object), "top_paths": 1}
NEXT = ops.tf_ctc_decoder_step(
    **DECODING | {"beam": SEARCH["beam"][:, :0], "history": SEARCH["history"][:, :0]}, **CHUNK
)
DECODING |= {"beam": NEXT.next_beam.numpy(), "history": NEXT.next_history.numpy()}
IN_THE_HEAD = {"spellings", "unit_words", "blank_index", "beam_width"}
DECODER_OF_TOKENS = ctc.Decoder(
    ctc.Vocabulary(["the", "ca", "sont", " "], add_blank=True),
    language_model=ctc.LanguageModel(_tables=MODEL),
)
CALLS = {
    "tf_ctc_decoder_step": DECODING | CHUNK,
    "tf_ctc_decoder_result": DECODING | {"final": np.array(True), "top_paths": 2},
    "tf_ctc_decoder_commit": DECODING | {"force": np.array([True, False, True, False])},
    "tf_ctc_decode": {name: DECODING[name] for name in DECODING.keys() - IN_THE_HEAD}
    | {
        "head": DECODER_OF_TOKENS._search.head(DECODER_OF_TOKENS.vocabulary),
        "hotwords": WORDS[1:],
        "boosts": np.ones(1, np.float32),
        "beam": SEARCH["beam"][:, :0],
        "flag": np.array([True, False, True, False]),
        "logits": [CHUNK["logits"]],
        "lengths": CHUNK["lengths"],
    },
    "tf_ctc_encode_subwords": {
        "texts": np.array([b"a cat", b" "], object),
        "spellings": SPELLINGS,
        "roles": np.zeros(5, np.int32),
        "scores": -np.arange(5.0),
        "merges": np.zeros((0, 2), np.int32),
        "character_map": np.zeros(0, np.uint8),
        "is_unigram": True,
    },
    "tf_ctc_loss": LATTICE
    | {"merge_repeated": True, "collapse_repeated": False, "delay_penalty": 0.5},
    "tf_ctc_posteriors": LATTICE,
    "tf_ctc_forced_align": LATTICE,
    "tf_ctc_loss_grad": GRADIENT,
    "tf_ctc_loss_hessian_product": GRADIENT | {"direction": LATTICE["logits"]},
    "tf_ctc_text_search_step": SEARCH | CHUNK,
    "tf_ctc_text_search_result": SEARCH | {"final": np.array(True)},
    "tf_ctc_build_lexicon": {"words": WORDS},
    "tf_ctc_score_text": {"texts": WORDS, "language_model": MODEL},
    "tf_ctc_aligned_words": {
        "path": np.array([[1, 0, 2]], np.int32),
        "start": np.array([[0, 2]], np.int32),
        "end": np.array([[1, 3]], np.int32),
        "confidence": np.ones((1, 2), np.float32),
        "spellings": SPELLINGS,
    },
    "tf_ctc_align_text": {
        "logits": np.random.default_rng(0).normal(size=(2, 9, 5)).astype(np.float32),
        "texts": np.array([b"A cat.", b"47 at", b""], object),
        "text_splits": np.array([0, 2, 3]),
        "spellings": SPELLINGS,
        "lengths": [np.array([9, 4])],
    },
    "tf_ctc_dense_labels": {
        "indices": np.array([[0, 0], [1, 0]]),
        "values": np.array([1, 2]),
        "dense_shape": np.array([2, 1]),
        "logits_shape": np.array([4, 2, 5]),
    },
    "tf_ctc_count_errors": {key: LATTICE[key] for key in ("logits", "labels", "blank_index")}
    | {"logit_length": LATTICE["logit_length"][0], "time_major": True},
    "tf_ctc_greedy_decoder": DECODER,
    "tf_ctc_beam_search_decoder": DECODER
    | {"top_paths": 2, "beam_width": 3, "token_threshold": 1.0},
    "tf_ctc_encode_text": {
        "texts": np.array([b"ab a", b" "], object),
        "spellings": np.array([b" ", b"a", b"ab"], object),
        "piece_ids": np.array([1, 2, 3], np.int32),
        "marks_first_word": False,
    },
}
CALLS["tf_ctc_search_text"] = CALLS["tf_ctc_decode"] | {
    "hotword_splits": np.array([0, 1, 1, 1, len(WORDS) - 1]),
    "patterns": np.array([b".*"], object),
    "pattern_splits": np.zeros(0, np.int64),
}
CALLS["tf_ctc_align_tokens"] = CALLS["tf_ctc_align_text"]
EXTREMES = {
    "f": [np.nan, np.inf, -np.inf, 3e38, -3e38, -1e9, 1e-42, 0],
    "i": [-1, 0, 1, 5, 2**31 - 1, -(2**31)],
    "u": [0, 4, 255],
    "b": [True, False],
    "O": [b"", b" ", b"\xf0", b"\xe2\x96", b"b \xff"],
}


def damaged(rng, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, list):
        return [damaged(rng, x) for x in value * rng.choice([0, 1, 1, 2])]
    if not isinstance(value, np.ndarray):
        choices = [-7.0, np.nan, 0.0] if isinstance(value, float) else [-7, 0, 1, 4097]
        return rng.choice(choices).item()
    if rng.random() < 0.3:
        shape = rng.integers(0, 5, max(0, value.ndim + rng.choice([-1, 0, 0, 1])))
        return np.resize(value, shape) if value.size else value
    extremes = np.array(EXTREMES[value.dtype.kind], value.dtype)
    return np.where(rng.random(value.shape) < 0.3, rng.choice(extremes, value.shape), value)


def as_argument(value):
    if isinstance(value, list):
        return [*map(as_argument, value)]
    if isinstance(value, np.ndarray):
        return tf.constant(value, tf.string if value.dtype == object else None)
    return value


def call(name, arguments):
    if "keeper" in inspect.signature(getattr(ops, name)).parameters:
        parameters = inspect.signature(getattr(ops, name)).parameters
        arguments = arguments | {x: [] for x in ("keeper", "steps", "romanised") if x in parameters}
    if name in ("tf_ctc_decode", "tf_ctc_search_text"):
        arguments = arguments | {"mode": "commit"}
    if name == "tf_ctc_count_errors":
        arguments = arguments | {"unit": "word", "spellings": native.pack(SPELLINGS)}
    return getattr(ops, name)(**{key: as_argument(value) for key, value in arguments.items()})


def test_every_op_is_listed():
    assert {name for name in dir(ops) if name.startswith("tf_ctc_") and "fallback" not in name} == {
        *CALLS,
        "tf_ctc_keeper",
    }


@pytest.mark.parametrize("name", CALLS)
def test_damaged_arguments_give_a_result_or_an_error(rng, name):
    outcomes = set()
    for _ in range(600):
        arguments = dict(CALLS[name])
        for key in rng.choice(list(arguments), rng.integers(0, 3)):
            arguments[key] = damaged(rng, CALLS[name][key])
        try:
            call(name, arguments)
            outcomes.add("result")
        except tf.errors.InvalidArgumentError:
            outcomes.add("error")
    # Any strings make a lexicon.
    assert outcomes == ({"result"} if name == "tf_ctc_build_lexicon" else {"result", "error"})


@pytest.mark.parametrize("name", CALLS)
def test_concurrent_calls_give_the_serial_result(name):
    def run(_):
        return [x.numpy().tolist() for x in tf.nest.flatten(call(name, CALLS[name]))]

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(64))) == [run(0)] * 64


@pytest.mark.parametrize("shape", [(2**40, 0, 3), (0, 2**40, 3), (0, 0, 2**40)])
def test_huge_empty_tensors_are_refused(shape):
    with pytest.raises(tf.errors.InvalidArgumentError, match="the limit is"):
        ops.tf_ctc_loss(tf.zeros(shape), tf.zeros([shape[1], 0], tf.int32), [], [])
