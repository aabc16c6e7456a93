"""Times the CUDA kernels beside PyTorch and torchaudio, and compares their results."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from check_kernels import Kernels
from shapes import Shape

WARM_UP_CALLS = 3


def _milliseconds(kernels: Kernels, call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(WARM_UP_CALLS + repeats):
        kernels.synchronize()
        begin = time.perf_counter()
        call()
        kernels.synchronize()
        times.append(1e3 * (time.perf_counter() - begin))
    return statistics.median(times[WARM_UP_CALLS:])


def _torch_loss(labels: Any, logits: Any, cudnn: bool) -> Callable[[], tuple[Any, Any]] | None:
    """None where cuDNN does not take the shape."""
    (frames, batch, _), width = logits.shape, labels.shape[1]
    leaf, lengths = logits.clone().requires_grad_(), ([frames] * batch, [width] * batch)
    # PyTorch picks cuDNN by the form of the targets: flat int32 on the host.
    targets = labels.flatten().cpu() if cudnn else labels.long()
    if cudnn and not (logits.is_cuda and torch._use_cudnn_ctc_loss(logits, targets, *lengths, 0)):
        return None

    def step() -> tuple[Any, Any]:
        log_probs = leaf.log_softmax(-1)
        losses = torch.nn.functional.ctc_loss(log_probs, targets, *lengths, reduction="none")
        return losses.detach(), torch.autograd.grad(losses.sum(), leaf)[0]

    return step


def time_loss(kernels: Kernels, shapes: Sequence[Shape], repeats: int) -> None:
    print("\n| loss and gradient (ms) | ours | PyTorch | cuDNN | speed-up | gradient error |")
    print("| --- " * 6 + "|")
    ratios = []
    for shape in shapes:
        labels, logits = (torch.tensor(x, device=kernels.device) for x in shape.make_inputs())
        ours, reference = kernels.loss(labels, logits), _torch_loss(labels, logits.double(), False)
        assert reference is not None
        (losses, gradient), (exact_losses, exact_gradient) = ours(), reference()
        torch.testing.assert_close(losses.double(), exact_losses, rtol=1e-6, atol=1e-5)
        torch.testing.assert_close(gradient.double(), exact_gradient, rtol=0, atol=2e-5)
        error = float((gradient - exact_gradient).abs().max())
        peers = [_torch_loss(labels, logits, cudnn) for cudnn in (False, True)]
        times = [call and _milliseconds(kernels, call, repeats) for call in (ours, *peers)]
        mine, *theirs = filter(None, times)
        ratios.append(min(theirs) / mine)
        cells = " | ".join("n/a" if x is None else f"{x:.3f}" for x in times)
        print(f"| {shape.name} | {cells} | {ratios[-1]:.1f}x | {error:.0e} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.1f}x (target 3x); least {min(ratios):.1f}x (target 1x)")


def time_beam_search(kernels: Kernels, batch: int, frames: int, repeats: int) -> None:
    """Width 10 and 500 classes, with no pruning on either side."""
    classes, width = 500, 10
    torch.manual_seed(0)
    best = torch.randint(1, classes, [frames, batch]) * (torch.rand(frames, batch) < 0.3)
    logits = torch.randn(frames, batch, classes) + 9 * torch.nn.functional.one_hot(best, classes)
    log_probs = logits.log_softmax(-1).to(kernels.device)
    ours = kernels.decoder(log_probs, frames, 0, width, normalize="none")
    mine = _milliseconds(kernels, ours, repeats)
    print(f"\nBeam search, B={batch}, T={frames}: {mine:.3f} ms")
    try:
        from torchaudio.models.decoder import cuda_ctc_decoder

        tokens = [str(c) for c in range(classes)]
        decoder = cuda_ctc_decoder(tokens, nbest=1, beam_size=width, blank_skip_threshold=1.0)
    except (ImportError, OSError, RuntimeError) as error:
        print(f"SKIPPED: torchaudio's CUDA decoder ({error})")
        return
    lengths = torch.full([batch], frames, dtype=torch.int32, device=kernels.device)
    arguments = log_probs.transpose(0, 1).contiguous(), lengths
    theirs = _milliseconds(kernels, lambda: decoder(*arguments), repeats)
    pairs = zip(ours()[0][:, 0], decoder(*arguments), strict=True)
    same = sum(row[row >= 0].tolist() == [*map(int, found[0].tokens)] for row, found in pairs)
    print(f"torchaudio: {theirs:.3f} ms; speed-up {theirs / mine:.1f}x (target 2x)")
    print(f"The transcripts agree in {same} of {batch} rows")
