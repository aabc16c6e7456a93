"""`PrefixScorer` behind ESPnet's scorer interface, for its `BeamSearch` and `BatchBeamSearch`.

Use it in the place of `CTCPrefixScorer`. With `Speech2Text`, that is:

    search, model = speech2text.beam_search, speech2text.asr_model
    search.scorers["ctc"] = search.part_scorers["ctc"] = EspnetScorer(model.ctc, model.eos)
"""

from typing import Any

import numpy as np
import torch
from espnet.nets.scorer_interface import BatchPartialScorerInterface

from tf_ctc_ops.numpy import PrefixScorer

# ESPnet subtracts scores from each other, so an impossible one must stay finite.
IMPOSSIBLE = -1e10


class EspnetScorer(BatchPartialScorerInterface):
    """A hypothesis's state is just its own prefix score."""

    def __init__(self, ctc: Any, eos: int) -> None:
        self.ctc, self.eos = ctc, eos

    def init_state(self, x: Any) -> float:
        log_probs = self.ctc.log_softmax(x[None])[0]
        self.scorer, self.classes = PrefixScorer(log_probs), log_probs.shape[1]
        return 0.0

    def select_state(self, state: Any, i: int, new_id: int | None = None) -> Any:
        return state[i] if new_id is None else state[i, new_id]

    def batch_score_partial(self, ys: Any, ids: Any, states: Any, x: Any) -> tuple[Any, Any]:
        prefixes = ys[:, 1:].tolist()  # Each hypothesis starts with <sos>.
        totals = self.scorer.extend(prefixes, ids)
        if ids is not None:
            listed, totals = totals, np.full((len(ys), self.classes), IMPOSSIBLE)
            np.put_along_axis(totals, ids.cpu().numpy(), listed, 1)
        totals[:, self.eos] = self.scorer.finish(prefixes)
        totals = np.maximum(totals, IMPOSSIBLE)
        totals[:, 0] = -np.inf  # No hypothesis may take the blank.
        return torch.as_tensor(totals - np.array(states)[:, None]).to(x), totals

    def score_partial(self, y: Any, ids: Any, state: Any, x: Any) -> tuple[Any, Any]:
        scores, totals = self.batch_score_partial(y[None], ids[None], [state], x)
        return scores[0, ids], totals[0, ids.cpu().numpy()]
