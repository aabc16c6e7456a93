"""Times PyTorch's forced alignment and loss from features, each beside its peer, on all cores.

The alignment's peer is hirschberg-viterbi, which pip compiles against the installed PyTorch.
"""

import functools
from collections.abc import Callable
from typing import Any

import harness
import hirschberg_viterbi
import numpy as np
import torch
from shapes import Shape

from tf_ctc_ops.torch import ctc_loss_from_features, forced_align

ALIGNMENTS = (
    Shape("a sentence", 1, 500, 150, 32),
    Shape("a minute", 1, 3000, 900, 32),
    Shape("ten minutes", 1, 30_000, 9000, 32),
)
LARGE_VOCABULARY, FEATURES = Shape("", 8, 200, 40, 50_000), 256


def time_alignment() -> None:
    harness.print_header("alignment (ms)", "T, L", "ours", "peer", "speed-up", "gain in score")
    for shape in ALIGNMENTS:
        targets, logits = map(torch.tensor, shape.make_inputs())
        log_probs = logits.transpose(0, 1).log_softmax(-1).contiguous()
        contenders = {
            name: functools.partial(function, log_probs, targets)
            for name, function in (
                ("ours", forced_align),
                ("peer", hirschberg_viterbi.hirschberg_viterbi),
            )
        }
        own_score, peer_score = (float(x()[1].double().sum()) for x in contenders.values())
        ours, peer = harness.milliseconds(contenders, 3).values()
        sizes = f"{shape.frames}, {shape.labels}"
        harness.print_row(shape.name, sizes, ours, peer, peer / ours, own_score - peer_score)


def with_logits(features: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    logits = torch.nn.functional.linear(features, weight, bias)
    return torch.nn.functional.ctc_loss(logits.float().log_softmax(-1), *rest)


def time_loss_from_features() -> None:
    shape, layer = LARGE_VOCABULARY, torch.nn.Linear(FEATURES, LARGE_VOCABULARY.classes)
    leaves = torch.randn(shape.frames, shape.batch, FEATURES).requires_grad_(), *layer.parameters()
    targets = torch.randint(1, shape.classes, (shape.batch, shape.labels))
    rest = targets, [shape.frames] * shape.batch, [shape.labels] * shape.batch

    def step(loss_of: Callable[..., Any]) -> Any:
        loss = loss_of(*leaves, *rest)
        return loss.detach(), torch.autograd.grad(loss, leaves)

    functions = {"ours": ctc_loss_from_features, "PyTorch": with_logits}
    steps = {name: functools.partial(step, function) for name, function in functions.items()}
    np.testing.assert_allclose(steps["ours"]()[0], steps["PyTorch"]()[0], rtol=1e-5)
    memory = [harness.added_megabytes(x) for x in steps.values()]
    harness.print_header("ours (MB)", "PyTorch (MB)", "ours (ms)", "PyTorch (ms)")
    harness.print_row(*memory, *harness.milliseconds(steps, 3).values())


def main() -> None:
    torch.set_num_threads(harness.all_cores())
    simd = harness.make_parser(__doc__).parse_args().simd
    harness.start(simd, harness.all_cores(), ["torch", "hirschberg-viterbi"])
    time_alignment()
    time_loss_from_features()


if __name__ == "__main__":
    main()
