"""Times `PrefixScorer` beside ESPnet's scorer, over the steps of one beam search.

Usage: python benchmarks/prefix_scores.py

The emissions are made up: a label in every fifth frame, with noise. ESPnet's window follows an
attention that is always right, which is its best case.
"""

import functools
from typing import Any, NamedTuple

import harness
import numpy as np
import torch
from espnet.nets.ctc_prefix_score import CTCPrefixScoreTH

from tf_ctc_ops.numpy import PrefixScorer

FRAMES, CLASSES, BEAM, CANDIDATES, FRAMES_PER_LABEL, MARGIN = 375, 5000, 10, 15, 5, 40


class Step(NamedTuple):
    prefixes: list[list[int]]
    candidates: Any
    chosen: Any  # The extensions that survive, each as its prefix * CLASSES + its class.


def search(log_probs: Any) -> list[Step]:
    """Each step's candidates are the best classes of its frame, as a good decoder would offer."""
    scorer = PrefixScorer(log_probs)
    steps: list[Step] = []
    prefixes: list[list[int]] = [[] for _ in range(BEAM)]
    for frame in log_probs[::FRAMES_PER_LABEL]:
        best = 1 + np.argsort(-frame[1:-1])[:CANDIDATES]
        scores = scorer.extend(prefixes if steps else [[]], best)
        rows, columns = np.divmod(np.argsort(-scores.ravel())[:BEAM], CANDIDATES)
        steps.append(Step(prefixes, np.tile(best, (BEAM, 1)), rows * CLASSES + best[columns]))
        prefixes = [[*prefixes[i], int(best[k])] for i, k in zip(rows, columns, strict=True)]
    return steps


def run_ours(log_probs: Any, steps: list[Step], all_classes: bool) -> None:
    scorer = PrefixScorer(log_probs)
    for step in steps:
        scorer.extend(step.prefixes, None if all_classes else step.candidates)
        scorer.finish(step.prefixes)


def run_espnet(log_probs: Any, steps: list[Step], all_classes: bool, margin: int) -> None:
    end, state = CLASSES - 1, None
    scorer = CTCPrefixScoreTH(torch.tensor(log_probs)[None], [FRAMES], 0, end, margin)
    for step, attention in zip(steps, torch.eye(FRAMES)[::FRAMES_PER_LABEL], strict=False):
        listed = None if all_classes else torch.from_numpy(step.candidates)
        _, state = scorer([[end, *x] for x in step.prefixes], state, listed, attention[None])
        state = scorer.index_select_state(state, torch.from_numpy(step.chosen)[None])


def main() -> None:
    harness.start(harness.make_parser(__doc__).parse_args().simd, 1, ["espnet", "torch"])
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    path = np.zeros(FRAMES, int)
    path[::FRAMES_PER_LABEL] = rng.integers(1, CLASSES - 1, FRAMES // FRAMES_PER_LABEL)
    logits = rng.normal(0, 2, (FRAMES, CLASSES)).astype(np.float32)
    logits[range(FRAMES), path] += 16
    log_probs = torch.tensor(logits).log_softmax(1).numpy()
    steps = search(log_probs)

    def milliseconds(steps: list[Step], all_classes: bool) -> Any:
        arguments = log_probs, steps, all_classes
        calls = {
            "ours": functools.partial(run_ours, *arguments),
            "exact": functools.partial(run_espnet, *arguments, 0),
            "windowed": functools.partial(run_espnet, *arguments, MARGIN),
        }
        return np.array(list(harness.milliseconds(calls, 3).values()))

    harness.print_header("ms", "ours", "ESPnet, exact", "ESPnet, windowed", "speed-up")
    setting_up = milliseconds([], False)
    for label, times in {
        "setting up": setting_up,
        f"a step with {CANDIDATES} candidates": (milliseconds(steps, False) - setting_up)
        / len(steps),
        "a step with all classes": (milliseconds(steps[:8], True) - setting_up) / 8,
    }.items():
        harness.print_row(label, *map(float, times), f"{min(times[1:]) / times[0]:.1f}x")


if __name__ == "__main__":
    main()
