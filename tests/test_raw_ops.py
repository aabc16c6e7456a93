"""Nothing that a caller passes to an op may crash the process."""

import numpy as np
import pytest
import tensorflow as tf

from tf_ctc_ops._library import ops

LATTICE = {
    "logits": np.zeros((4, 2, 5), np.float32),
    "labels": np.array([[1, 2], [3, 3]]),
    "label_length": [np.array([2, 1])],
    "logit_length": [np.array([4, 3], np.int32)],
    "blank_index": 0,
    "time_major": True,
}
DECODER = {"inputs": LATTICE["logits"], "sequence_length": np.array([4, 3]), "blank_index": -1}
CALLS = {
    "tf_ctc_loss": LATTICE | {"merge_repeated": True, "collapse_repeated": False},
    "tf_ctc_posteriors": LATTICE,
    "tf_ctc_loss_grad": LATTICE
    | {
        "upstream": np.ones(2, np.float32),
        "saved_posteriors": np.ones((2, 4, 3), np.float32),
        "saved_normalizers": np.ones((2, 2, 4), np.float32),
    },
    "tf_ctc_dense_labels": {
        "indices": np.array([[0, 0], [1, 0]]),
        "values": np.array([1, 2]),
        "dense_shape": np.array([2, 1]),
        "logits_shape": np.array([4, 2, 5]),
    },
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
EXTREMES = {
    "f": [np.nan, np.inf, -np.inf, 3e38, -3e38, -1e9, 1e-42, 0],
    "i": [-1, 0, 1, 5, 2**31 - 1, -(2**31)],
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


@pytest.mark.parametrize("name", CALLS)
def test_damaged_arguments_give_a_result_or_an_error(rng, name):
    outcomes = set()
    for _ in range(600):
        arguments = dict(CALLS[name])
        for key in rng.choice(list(arguments), 2, replace=False):
            arguments[key] = damaged(rng, arguments[key])
        try:
            getattr(ops, name)(**{key: as_argument(value) for key, value in arguments.items()})
            outcomes.add("result")
        except tf.errors.InvalidArgumentError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}


@pytest.mark.parametrize("shape", [(2**40, 0, 3), (0, 2**40, 3), (0, 0, 2**40)])
def test_huge_empty_tensors_are_refused(shape):
    with pytest.raises(tf.errors.InvalidArgumentError, match="the limit is"):
        ops.tf_ctc_loss(tf.zeros(shape), tf.zeros([shape[1], 0], tf.int32), [], [])
