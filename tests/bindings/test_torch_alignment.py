"""tf_ctc_ops.torch.forced_align, against enumeration and the NumPy side."""

import numpy as np
import oracles
import pytest
from helpers import random_batch

torch = pytest.importorskip("torch")

import tf_ctc_ops.numpy as plain  # noqa: E402
from tf_ctc_ops.torch import forced_align  # noqa: E402

pytestmark = [pytest.mark.needs("torch"), pytest.mark.usefixtures("torch_seed")]


@pytest.mark.parametrize("ties", [False, True])
def test_against_enumeration(ties):
    log_probs = torch.zeros(5, 3).double() if ties else torch.randn(5, 3).double()
    best = {}
    for path, score in oracles.paths(log_probs.numpy()):
        labels = oracles.collapse(path, 0)
        best[labels] = max(score, best.get(labels, -np.inf))
    for labels, score in best.items():
        paths, scores = forced_align(log_probs[None], torch.tensor([labels], dtype=torch.int32))
        assert (oracles.collapse(paths[0].tolist(), 0), paths.dtype) == (labels, torch.int32)
        assert torch.equal(scores[0], log_probs[range(5), paths[0]])
        assert scores.sum() == pytest.approx(score)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_padded_batch_with_the_blank_last(rng, dtype):
    batch = random_batch(rng, blank=6)
    log_probs = torch.tensor(batch.logits).transpose(0, 1).log_softmax(-1).to(dtype)
    lengths = batch.logit_length
    expected = plain.forced_align(
        log_probs, batch.label_lists(), lengths, blank_index=6, input_kind="log_probs"
    )
    for row, count in zip(log_probs, lengths, strict=True):
        row[count:] = np.nan
    rest = map(torch.tensor, (batch.labels, lengths, batch.label_length))
    paths, scores = forced_align(log_probs.requires_grad_(), *rest, blank=6)
    assert (scores.dtype, scores.requires_grad) == (dtype, False)
    for path, own_scores, wanted, count in zip(paths, scores, expected, lengths, strict=True):
        assert path.tolist() == [*wanted.path, *[6] * (40 - count)]
        assert own_scores.double().sum() == pytest.approx(wanted.log_prob, rel=1e-5)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"input_lengths": [3, 2]}, RuntimeError, "too long.*row 1 need 3 frames.*has 2"),
        ({"targets": torch.tensor([[1, 0], [2, 2]])}, ValueError, "target in row 0.*is the blank"),
        ({"input_lengths": [3, 4]}, ValueError, "input_lengths of row 1 is 4"),
        ({"log_probs": torch.zeros(3, 2, 4)}, ValueError, r"must be \[batch, time, classes\]"),
        ({"log_probs": torch.full((2, 3, 4), np.nan)}, RuntimeError, "row 0.*NaN"),
        ({"log_probs": torch.full((2, 3, 4), -np.inf)}, RuntimeError, "every path -inf"),
        ({"targets": torch.ones(2, 2)}, TypeError, "must be integers"),
    ],
)
def test_bad_input(change, error, message):
    arguments = {"log_probs": torch.zeros(2, 3, 4), "targets": torch.tensor([[1, 2], [2, 2]])}
    with pytest.raises(error, match=message):
        forced_align(**arguments | change)
