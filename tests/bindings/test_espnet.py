"""The adapter in examples/espnet_scorer.py, inside ESPnet's own beam searches."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.needs("espnet", "torch")

CLASSES = 12


@pytest.mark.parametrize("pre_beam", [None, "full"])
@pytest.mark.parametrize("is_batch", [False, True])
def test_it_finds_the_hypotheses_and_scores_of_espnets_scorer(torch_seed, is_batch, pre_beam):
    import torch
    from espnet.nets.batch_beam_search import BatchBeamSearch
    from espnet.nets.beam_search import BeamSearch
    from espnet.nets.scorer_interface import BatchScorerInterface
    from espnet.nets.scorers.ctc import CTCPrefixScorer

    example = Path(__file__).parents[2] / "examples/espnet_scorer.py"
    bigrams, end = torch.randn(CLASSES, CLASSES).log_softmax(1), CLASSES - 1

    class Bigrams(BatchScorerInterface):
        """It stands for an attention decoder."""

        def score(self, y, state, x):
            return bigrams[y[-1]], None

        def batch_score(self, ys, states, xs):
            return bigrams[ys[:, -1]], None

    head, features = (
        SimpleNamespace(log_softmax=lambda x: x.log_softmax(2)),
        torch.randn(20, CLASSES),
    )
    features[:, 0] += 1.5
    features[:, end] = -20
    ours, theirs = (
        (BatchBeamSearch if is_batch else BeamSearch)(
            {"decoder": Bigrams(), "ctc": scorer(head, end)},
            {"decoder": 0.4, "ctc": 0.6},
            *(4, CLASSES, end, end),
            pre_beam_score_key=pre_beam,
        )(3 * features)[:3]
        for scorer in (runpy.run_path(str(example))["EspnetScorer"], CTCPrefixScorer)
    )
    assert len(ours[0].yseq) > 5
    assert [x.yseq.tolist() for x in ours] == [x.yseq.tolist() for x in theirs]
    assert [float(x.score) for x in ours] == pytest.approx([float(x.score) for x in theirs], 1e-5)
