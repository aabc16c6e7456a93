"""Times one contender of the hardware check. Ours are the public JAX and PyTorch functions."""

import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
import torch
from check_kernels import Kernels
from check_report import Record
from shapes import SHAPES

import tf_ctc_ops.torch

# The timed calls take at least this many milliseconds. The first half of them only warm up.
LEAST_TIME = 200
LEAST_CALLS, PROFILED_CALLS = 6, 3
JAX_CONTENDERS = {"ours, JAX": "tf_ctc_ops.jax", "optax": "optax"}
Step = Callable[[], tuple[Any, Any]]


def _milliseconds(kernels: Kernels, call: Callable[[], object]) -> Record:
    """Wall time is a median. Device time is the mean of what a call's kernels and copies took."""
    is_real = kernels.device == "cuda"
    times: list[float] = []
    while len(times) < (LEAST_CALLS if is_real else 1) or (is_real and sum(times) < LEAST_TIME):
        kernels.synchronize()
        begin = time.perf_counter()
        call()
        kernels.synchronize()
        times.append(1e3 * (time.perf_counter() - begin))
    if not is_real:
        return {"wall": times[0], "device": None}
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PROFILED_CALLS):
            call()
        kernels.synchronize()
    on_device = (x for x in profile.events() if x.device_type == torch.autograd.DeviceType.CUDA)
    microseconds = sum(x.time_range.elapsed_us() for x in on_device) / PROFILED_CALLS
    return {"wall": statistics.median(times[len(times) // 2 :]), "device": microseconds / 1e3}


def _torch_step(contender: str, labels: Any, logits: Any) -> Step | None:
    """Goes from logits to a loss and its gradient. It is None where cuDNN refuses the shape."""
    (frames, batch, _), width = logits.shape, labels.shape[1]
    # Each gets its labels and lengths where it is fastest, but the drop-in gets PyTorch's.
    leaf, place = logits.clone().requires_grad_(), logits.device if contender == "ours" else "cpu"
    lengths = [torch.full([batch], x, dtype=torch.int32, device=place) for x in (frames, width)]
    # PyTorch picks cuDNN by the form of the targets: flat int32 on the host.
    targets = labels.flatten().cpu() if contender == "cuDNN" else labels.long()
    if contender != "cuDNN":
        lengths = [x.long() for x in lengths]
    elif not (logits.is_cuda and torch._use_cudnn_ctc_loss(logits, targets, *lengths, 0)):
        return None
    is_ours = contender.startswith("ours")
    function: Any = tf_ctc_ops.torch.ctc_loss if is_ours else torch.nn.functional.ctc_loss

    def step() -> tuple[Any, Any]:
        if contender == "ours":
            loss = function(leaf, targets, *lengths, reduction="sum", input_kind="logits")
        else:
            loss = function(leaf.log_softmax(-1), targets, *lengths, reduction="sum")
        return loss, torch.autograd.grad(loss, leaf)[0]

    return step


def _jax_step(function: Callable[..., Any], labels: Any, logits: Any) -> Step:
    """The paddings are arguments, since XLA would fold the work on constant ones away."""

    step = jax.jit(jax.value_and_grad(lambda *x: function(*x).sum()))
    logits = logits.transpose(1, 0, 2)
    paddings = np.zeros(logits.shape[:2], np.float32), np.zeros(labels.shape, np.float32)
    arguments = jax.device_put((logits, paddings[0], labels, paddings[1]))
    return lambda: jax.block_until_ready(step(*arguments))


def _gradient_error(results: tuple[Any, Any], labels: Any, logits: Any) -> float:
    """Raises unless the results are close to those of PyTorch in float64."""
    losses, gradient = results
    if not torch.is_tensor(losses):
        losses, gradient = (torch.tensor(np.array(x), device=logits.device) for x in results)
        gradient = gradient.transpose(0, 1)
    reference = _torch_step("PyTorch", labels, logits.double())
    assert reference
    exact_losses, exact_gradient = reference()
    torch.testing.assert_close(losses.double(), exact_losses, rtol=1e-6, atol=1e-5)
    torch.testing.assert_close(gradient.double(), exact_gradient, rtol=0, atol=2e-5)
    return float((gradient - exact_gradient).abs().max())


def time_loss(kernels: Kernels, contender: str) -> Iterator[Record]:
    if contender in JAX_CONTENDERS and kernels.device == "cuda" and jax.default_backend() != "gpu":
        raise SystemExit("JAX sees no GPU")
    for shape in SHAPES:
        if kernels.device != "cuda":
            shape = shape._replace(
                batch=2, frames=shape.frames // 20 + 2, labels=shape.labels // 20 + 1
            )
        arrays = shape.make_inputs()
        tensors = [torch.tensor(x, device=kernels.device) for x in arrays]
        if contender in JAX_CONTENDERS:
            module = importlib.import_module(JAX_CONTENDERS[contender])
            step: Step | None = _jax_step(module.ctc_loss, *arrays)
        else:
            step = _torch_step(contender, *tensors)
        if step:
            error = _gradient_error(step(), *tensors) if contender.startswith("ours") else None
            yield {"shape": shape.name, "error": error, **_milliseconds(kernels, step)}


def time_beam_search(kernels: Kernels, contender: str) -> Iterator[Record]:
    """Neither side prunes, and both bring their transcripts to the host."""
    classes, width = 500, 10
    batch, frames = (32, 400) if kernels.device == "cuda" else (2, 10)
    torch.manual_seed(0)
    best = torch.randint(1, classes, [frames, batch]) * (torch.rand(frames, batch) < 0.3)
    logits = torch.randn(frames, batch, classes) + 9 * torch.nn.functional.one_hot(best, classes)
    log_probs = logits.log_softmax(-1).to(kernels.device)
    if contender == "ours":
        ours = kernels.decoder(log_probs, frames, 0, width, normalize="none")
        rows = [row[row >= 0].tolist() for row in ours()[0][:, 0]]
        yield {"rows": rows, **_milliseconds(kernels, ours)}
        return
    from torchaudio.models.decoder import cuda_ctc_decoder

    tokens = [str(c) for c in range(classes)]
    decoder = cuda_ctc_decoder(tokens, nbest=1, beam_size=width, blank_skip_threshold=1.0)
    lengths = torch.full([batch], frames, dtype=torch.int32, device=kernels.device)
    arguments = log_probs.transpose(0, 1).contiguous(), lengths
    rows = [[*map(int, found[0].tokens)] for found in decoder(*arguments)]
    yield {"rows": rows, **_milliseconds(kernels, lambda: decoder(*arguments))}
