"""The small inputs in cases/, whose answers come from float64 references and publications."""

import json
import operator
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from helpers import loss_and_gradient, rows_of
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc

pytestmark = pytest.mark.usefixtures("simd_target")

CASES = {
    case["id"]: case
    for path in sorted(Path(__file__).with_name("cases").glob("*.json"))
    for case in json.loads(path.read_text())
}


def inputs_of(*names, dtype=np.float32):
    return np.stack([np.array(CASES[name]["inputs"], dtype) for name in names], axis=1)


def run_case(case, dtype):
    function = operator.attrgetter(case["call"])(ctc)
    inputs, frames, options = inputs_of(case["id"], dtype=dtype), [case["frames"]], case["options"]
    if "labels" not in case:
        decoded, scores = function(inputs, frames, **options)
        return {"decoded": [rows_of(path)[0] for path in decoded], "scores": scores[0]}
    labels = np.array([case["labels"]], np.int32)
    if case["call"] == "compat.v1.ctc_loss":
        arguments = {"labels": tf.ragged.constant(labels).to_sparse(), "sequence_length": frames}
    else:
        arguments = {"labels": labels, "label_length": [labels.size], "logit_length": frames}
    if case["call"] == "ctc_posteriors":
        return {"posteriors": function(logits=inputs, **arguments, **options)[:, 0]}
    loss, gradient = loss_and_gradient(function, logits=inputs, **arguments, **options)
    return {"loss": loss[0], "gradient": gradient[:, 0]}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-8)])
@pytest.mark.parametrize("name", CASES)
def test_case(name, dtype, tolerance):
    expected = CASES[name]["expect"]
    if "error" in expected:
        with pytest.raises(getattr(tf.errors, expected["error"])):
            run_case(CASES[name], dtype)
        return
    actual = run_case(CASES[name], dtype)
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        if key == "decoded":
            assert actual[key] == value
        else:
            assert_allclose(actual[key], np.array(value, float), atol=tolerance, rtol=1e-9)


def test_tensorflow_2016_greedy_batch():
    (decoded,), scores = ctc.ctc_greedy_decoder(
        inputs_of("tf_greedy_row0", "tf_greedy_row1"), [4, 5]
    )
    assert_array_equal(decoded.indices, [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]])
    assert_array_equal(decoded.values, [0, 1, 1, 1, 0])
    assert_array_equal(decoded.dense_shape, [2, 3])
    assert_allclose(scores, [[-np.log(0.6 * 0.6 * 0.9)], [-5 * np.log(0.9)]], atol=1e-6, rtol=1e-6)


def test_tensorflow_2016_beam_batch():
    inputs = np.pad(inputs_of("tf_beam_2016"), [(0, 2), (0, 0), (0, 0)])
    decoded, scores = ctc.ctc_beam_search_decoder(inputs, [5], 2, 2, normalize="max")
    for path, labels in zip(decoded, [[1, 0], [0, 1, 0]], strict=True):
        assert_array_equal(path.indices, [[0, i] for i in range(len(labels))])
        assert_array_equal(path.values, labels)
        assert_array_equal(path.dense_shape, [1, len(labels)])
    assert_allclose(scores, [[0.584855, 0.389139]], atol=1e-6, rtol=1e-6)


def test_warp_ctc_tutorial_batch():
    logits = inputs_of("warp_row0", "warp_row1", "warp_row2")
    losses = ctc.ctc_loss([[1, 0], [3, 3], [2, 3]], logits, logit_length=[1, 3, 3])
    assert_allclose(losses, [1.6094379425049, 7.355742931366, 4.938850402832], atol=1e-5)
