"""Argument forms, options, and special and bad input of the loss."""

import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import loss_and_gradient, random_batch
from numpy.testing import assert_allclose, assert_array_equal

import tf_ctc_ops as ctc
from tf_ctc_ops._tensorflow import backends

InvalidArgument = tf.errors.InvalidArgumentError
pytestmark = pytest.mark.usefixtures("execution_mode")


def assert_same_bits(actual, expected):
    for a, b in zip(actual, expected, strict=True):
        assert_array_equal(a, b)


@pytest.fixture
def batch(rng):
    return random_batch(rng)


def padded(batch, value):
    return batch.ragged_labels().to_tensor(value)


def with_gaps(sparse):
    return tf.SparseTensor(sparse.indices * [1, 3], sparse.values, sparse.dense_shape * [1, 3])


FORMS = {
    "int64": lambda b: {
        name: getattr(b, name).astype(np.int64)
        for name in ("labels", "label_length", "logit_length")
    },
    "mixed integers": lambda b: {"label_length": b.label_length.astype(np.int64)},
    "lists": lambda b: {"labels": b.labels.tolist(), "logit_length": b.logit_length.tolist()},
    "garbage padding": lambda b: {"labels": padded(b, 10**9)},
    "blank padding": lambda b: {"labels": padded(b, 0), "label_length": None},
    "negative padding": lambda b: {"labels": padded(b, -100), "label_length": None},
    "ragged": lambda b: {"labels": b.ragged_labels(), "label_length": None},
    "ragged with lengths": lambda b: {"labels": tf.RaggedTensor.from_tensor(b.labels)},
    "sparse": lambda b: {"labels": b.ragged_labels().to_sparse(), "label_length": [99]},
    "sparse with gaps": lambda b: {"labels": with_gaps(b.ragged_labels().to_sparse())},
    "unique": lambda b: {"unique": ctc.ctc_unique_labels(b.labels)},
    "default blank": lambda b: {"blank_index": None},
    "blank from the end": lambda b: {"blank_index": -7},
    "blank as a tensor": lambda b: {"blank_index": tf.constant(0)},
}


@pytest.mark.parametrize("form", FORMS)
def test_argument_forms_agree(batch, form):
    changed = batch.arguments(**FORMS[form](batch))
    assert_same_bits(loss_and_gradient(**changed), loss_and_gradient(**batch.arguments()))


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("classes", [7, 600])
def test_batch_major_agrees(rng, classes):
    batch = random_batch(rng, classes=classes)
    arguments = batch.arguments(logits=batch.logits.transpose(1, 0, 2), logits_time_major=False)
    losses, gradient = loss_and_gradient(**arguments)
    assert_same_bits((losses, gradient.transpose(1, 0, 2)), loss_and_gradient(**batch.arguments()))


def test_loss_is_the_same_without_a_gradient(batch):
    assert_array_equal(ctc.ctc_loss(**batch.arguments()), loss_and_gradient(**batch.arguments())[0])


def test_upstream_and_norm_by_times_scale_only_the_gradient(batch):
    weights = np.arange(5, dtype=np.float32) - 1
    losses, gradient = loss_and_gradient(
        **batch.arguments(), norm_by_times=True, upstream=tf.constant(weights)
    )
    assert_allclose(losses, batch.expected()[0], rtol=1e-6)
    scale = (weights / batch.logit_length)[:, None]
    assert_allclose(gradient, batch.expected()[1] * scale, atol=1e-7)


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("classes", [12, 70])
def test_a_row_has_the_same_bits_in_any_batch(rng, classes):
    batch = random_batch(rng, 6, 700, 150, classes)
    batch.label_length[1:3] = 3, 140
    losses, gradient = loss_and_gradient(**batch.arguments())
    for row, labels in enumerate(batch.label_lists()):
        frames = batch.logit_length[row]
        alone = loss_and_gradient(labels=[labels], logits=batch.logits[:frames, row : row + 1])
        assert_same_bits(alone, (losses[row : row + 1], gradient[:frames, row : row + 1]))


@pytest.mark.usefixtures("cpu_kernels_only")
def test_any_thread_count_gives_the_same_bits():
    code = """
import hashlib, sys, numpy as np, tensorflow as tf
tf.config.threading.set_intra_op_parallelism_threads(int(sys.argv[1]))
from fork_server import run_after_tensorflow
from helpers import *
for rows in (1, 3, 20):
    batch = random_batch(np.random.default_rng(0), rows, 900, 200, 30, scale=10)
    for result in loss_and_gradient(**batch.arguments()):
        print(hashlib.sha256(result).hexdigest())
"""
    assert len({run_after_tensorflow(code, threads) for threads in (1, 2, 7)}) == 1


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("classes", [7, 70])
class TestSpecialValues:
    @pytest.mark.parametrize("garbage", [np.nan, np.inf, -np.inf])
    def test_padded_frames_are_never_read(self, rng, classes, garbage):
        batch = random_batch(rng, classes=classes)
        expected = loss_and_gradient(**batch.arguments())
        padding = np.arange(40)[:, None] >= batch.logit_length
        batch.logits[padding] = garbage
        assert_same_bits(loss_and_gradient(**batch.arguments()), expected)
        assert not expected[1][padding].any()

    @pytest.mark.parametrize("mask", [-np.inf, -2e10, np.finfo(np.float32).min])
    def test_masks_have_probability_zero(self, rng, classes, mask):
        batch = random_batch(rng, classes=classes)
        masked = rng.random(batch.logits.shape) < 0.15
        masked[:, 0, batch.labels[0, 0]] = True
        batch.logits[masked] = -np.inf
        expected_losses, expected_gradient = batch.expected()
        batch.logits[masked] = mask
        losses, gradient = loss_and_gradient(**batch.arguments())
        assert losses[0] == np.inf
        assert_allclose(losses, expected_losses, rtol=1e-6)
        assert_allclose(gradient, expected_gradient, atol=2e-6)
        assert not gradient[masked].any()

    @pytest.mark.parametrize(
        ("kind", "value", "where"),
        [
            ("logits", np.nan, -1),
            ("logits", np.nan, 0),
            ("logits", np.inf, -1),
            ("logits", -np.inf, slice(None)),
            ("log_probs", np.nan, -1),
            ("log_probs", np.inf, -1),
            ("probs", np.nan, -1),
            ("probs", -0.1, -1),
        ],
    )
    def test_a_bad_frame_spoils_only_its_row(self, rng, classes, kind, value, where):
        batch = random_batch(rng, classes=classes)
        batch.logits = np.abs(batch.logits)
        options = {"input_kind": kind, "on_infeasible": "zero"}
        losses, gradient = loss_and_gradient(**batch.arguments(), **options)
        batch.logits[17, 2, where] = value
        losses[2] = gradient[: batch.logit_length[2], 2] = np.nan
        assert_same_bits(loss_and_gradient(**batch.arguments(), **options), (losses, gradient))

    @pytest.mark.parametrize(("kind", "zero"), [("probs", 0), ("log_probs", -np.inf)])
    def test_a_frame_of_zero_probabilities_is_infeasible(self, classes, kind, zero):
        values = np.full((4, 1, classes), 0.5, np.float32)
        values[2] = zero
        losses, gradient = loss_and_gradient(labels=[[1]], logits=values, input_kind=kind)
        assert losses[0] == np.inf
        assert not gradient.any()


class TestInfeasible:
    @pytest.fixture(params=["too many labels", "repeats", "no frames", "masked"])
    def batch(self, request, rng):
        batch = random_batch(rng)
        batch.labels[3, :3], batch.label_length[3] = [1, 1, 2], 3
        batch.logit_length[3] = {"too many labels": 2, "repeats": 3, "no frames": 0}.get(
            request.param, 40
        )
        batch.logits[:, 3, 2] = -np.inf if request.param == "masked" else 0
        return batch

    @pytest.mark.parametrize(("policy", "value"), [("inf", np.inf), ("zero", 0)])
    def test_other_rows_are_unaffected(self, batch, policy, value):
        upstream = tf.constant([1, 1, 1, np.inf, 1])
        losses, gradient = loss_and_gradient(
            **batch.arguments(), on_infeasible=policy, upstream=upstream
        )
        expected_losses, expected_gradient = batch.expected()
        expected_losses[3] = value
        assert_allclose(losses, expected_losses, rtol=1e-6)
        assert_allclose(gradient, expected_gradient, atol=2e-6)
        assert not gradient[:, 3].any()
        assert not ctc.ctc_posteriors(**batch.arguments()).numpy()[:, 3].any()

    def test_error_names_the_row(self, batch, request):
        on_gpu = (
            request.config.getoption("--emulate-cuda")
            or "GPU" in ctc.ctc_loss(**batch.arguments()).device
        )
        if on_gpu and batch.logit_length[3] == 40:  # Only the device knows, and is not awaited.
            losses = ctc.ctc_loss(**batch.arguments(), on_infeasible="error")
            assert_array_equal(np.isnan(losses), np.arange(5) == 3)
            return
        with pytest.raises(InvalidArgument, match="row 3 has no alignment"):
            ctc.ctc_loss(**batch.arguments(), on_infeasible="error")


def test_v1_infeasible_rows():
    def loss(labels, **options):
        sparse = tf.ragged.constant([labels]).to_sparse()
        return ctc.compat.v1.ctc_loss(sparse, tf.zeros([2, 1, 3]), [2], **options)[0]

    with pytest.raises(InvalidArgument, match=r"Not enough time.*ignore_longer_outputs"):
        loss([0, 1, 0])
    assert loss([0, 0]) == np.inf
    assert loss([0, 1, 0], ignore_longer_outputs_than_inputs=True) == 0
    assert loss([0, 0], ignore_longer_outputs_than_inputs=True) == 0
    assert loss([0, 2, 2]) == loss([0])
    with pytest.raises(InvalidArgument, match="the blank"):
        loss([2, 0])


@pytest.mark.parametrize("shape", [(0, 2, 3), (4, 0, 3), (0, 0, 1), (4, 2, 1)])
@pytest.mark.parametrize("form", ["dense", "ragged", "sparse"])
def test_empty_axes(shape, form):
    labels = tf.zeros([shape[1], 0], tf.int32)
    if form != "dense":
        labels = tf.RaggedTensor.from_tensor(labels)
    labels = labels.to_sparse() if form == "sparse" else labels
    losses, gradient = loss_and_gradient(labels=labels, logits=tf.zeros(shape), blank_index=0)
    assert_array_equal(losses, np.zeros(shape[1]))
    assert_array_equal(gradient, np.zeros(shape))


def sparse(indices, shape=(2, 2)):
    return tf.SparseTensor(indices, [1] * len(indices), shape)


GOOD = {"labels": [[1, 2], [2, 1]], "logits": np.zeros((5, 2, 4), np.float32), "blank_index": 0}


@pytest.mark.parametrize("function", ["ctc_loss", "ctc_posteriors"])
@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"labels": [[1, 2], [4, 1]]}, InvalidArgument, "row 1 at position 0 is 4"),
        ({"labels": [[-1, 2], [2, 1]]}, InvalidArgument, "row 0 at position 0 is -1"),
        ({"labels": [[1, 2**32 + 1], [2, 1]]}, InvalidArgument, "position 1 is 4294967297"),
        ({"labels": [[1, 2], [2, 0]], "label_length": [2, 2]}, InvalidArgument, "1 is 0.*blank"),
        ({"label_length": [3, 1]}, InvalidArgument, "label_length of row 0 is 3.* and 2"),
        ({"label_length": [1, -1]}, InvalidArgument, "label_length of row 1 is -1"),
        ({"logit_length": [5, 6]}, InvalidArgument, "logit_length of row 1 is 6.* and 5"),
        ({"logit_length": [-2, 5]}, InvalidArgument, "logit_length of row 0 is -2"),
        ({"logit_length": [5]}, InvalidArgument, "logit_length has batch size 1.* size 2"),
        ({"label_length": [1] * 3}, InvalidArgument, "label_length has batch size 3.* size 2"),
        ({"labels": [[1]]}, InvalidArgument, "labels has batch size 1.* size 2"),
        ({"labels": sparse([[1, 0], [0, 0]])}, InvalidArgument, "out of order"),
        ({"labels": sparse([[0, 0], [0, 0]])}, InvalidArgument, "repeated"),
        ({"labels": sparse([[2, 0]])}, InvalidArgument, "out of bounds"),
        ({"labels": sparse([[0, -1]])}, InvalidArgument, "out of bounds"),
        ({"labels": sparse([[0, 0]], (2**40, 1))}, InvalidArgument, "size 1099511627776"),
        ({"logits": np.zeros((5, 2, 0))}, InvalidArgument, "0 classes"),
        ({"labels": sparse([[0, 0]]), "blank_index": None}, ValueError, "blank_index"),
        ({"blank_index": 4}, ValueError, "blank_index 4 is out of range for 4"),
        ({"blank_index": 0.5}, TypeError, "blank_index must be an integer"),
        ({"input_kind": "softmax"}, ValueError, "input_kind must be one of"),
        ({"logits": np.zeros((5, 4))}, ValueError, "logits must have rank 3"),
        ({"logits": np.zeros((5, 2, 4), int)}, TypeError, "logits must have one of the dtypes"),
        ({"labels": [1, 2]}, ValueError, "labels must have rank 2"),
        ({"labels": [[1.0], [2.0]]}, TypeError, "labels must have one of the dtypes"),
        ({"logit_length": 5}, ValueError, "logit_length must have rank 1"),
    ],
)
def test_bad_input(function, traced, change, error, message):
    def call():
        return getattr(ctc, function)(**(GOOD | change))

    with pytest.raises(error, match=message):
        (tf.function(call) if traced else call)()


def test_bad_options():
    with pytest.raises(ValueError, match="on_infeasible must be one of"):
        ctc.ctc_loss(**GOOD, on_infeasible="skip")
    with pytest.raises(ValueError, match="exactly one"):
        ctc.compat.v1.ctc_loss(GOOD["labels"], GOOD["logits"], logits=GOOD["logits"])


@pytest.mark.parametrize("padding", [[6], [99], [7, 6, 1000]])
@pytest.mark.parametrize("portable", [False, True])
def test_v1_takes_trailing_labels_from_the_blank_on_as_padding(rng, monkeypatch, padding, portable):
    monkeypatch.setattr(backends, "is_portable", lambda backend: portable)
    batch = random_batch(rng, blank=6)
    labels = tf.ragged.constant([[*row, *padding] for row in batch.label_lists()], tf.int32)
    arguments = labels.to_sparse(), batch.logits, batch.logit_length
    assert_allclose(ctc.compat.v1.ctc_loss(*arguments), batch.expected()[0], rtol=1e-5)
    with pytest.raises(InvalidArgument, match="position 0 is 99"):
        ctc.compat.v1.ctc_loss([[99, 1]], tf.zeros([4, 1, 3]))
