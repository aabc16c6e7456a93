"""Times the loss plus its gradient, from float32 logits, beside its peers on all cores."""

import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import harness
import jax
import numpy as np
import optax
import tensorflow as tf
import torch
from shapes import PLATES, SHAPES, Shape
from speech_data import SpeechData

import tf_ctc_ops as ctc
import tf_ctc_ops.jax
import tf_ctc_ops.torch

PEERS = ("tf.nn", "PyTorch", "optax")
BINDINGS = {"ours, PyTorch": "PyTorch", "ours, JAX": "optax"}
REAL_ROWS = 32
Contender = Callable[[], tuple[Any, Any]]


class Batch(NamedTuple):
    """The logits are time-major, and the blank is class 0."""

    name: str
    labels: Any
    logits: Any
    label_length: Any
    logit_length: Any

    @classmethod
    def of(cls, shape: Shape) -> "Batch":
        labels, frames = (np.full(shape.batch, x, np.int32) for x in (shape.labels, shape.frames))
        return cls(shape.name, *shape.make_inputs(), labels, frames)


def real_batches(folder: Path) -> Iterator[Batch]:
    for name in ("asr_dev", "subword_dev", "ocr_dev"):
        data = SpeechData(folder / f"{name}.npz")
        # Naming the kind accepts, without a warning, that subwords may be cut in another way.
        vocabulary = ctc.Vocabulary(data.tokens, data.blank, kind=data.vocabulary.kind)
        labels = vocabulary.encode(data.transcripts[:REAL_ROWS])
        logits = np.roll(data.ragged[:REAL_ROWS].to_tensor().numpy(), -data.blank, -1)
        yield Batch(
            name,
            ((labels - data.blank) % len(data.tokens)).to_tensor(1).numpy(),
            logits.transpose(1, 0, 2).copy(),
            labels.row_lengths().numpy().astype(np.int32),
            data.lengths[:REAL_ROWS].astype(np.int32),
        )


def tensorflow_step(loss: Any, batch: Batch) -> Contender:
    labels, logits, blank = tf.constant(batch.labels), batch.logits, 0
    if loss is tf.nn.ctc_loss:
        # Sparse labels are its fast form, which copies the logits unless the blank is last.
        labels = tf.RaggedTensor.from_tensor(labels - 1, batch.label_length).to_sparse()
        logits, blank = np.roll(logits, -1, -1), logits.shape[2] - 1

    @tf.function
    def step(logits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = loss(labels, logits, batch.label_length, batch.logit_length, blank_index=blank)
        return losses, tape.gradient(losses, logits)

    tensor = tf.constant(logits)
    return lambda: step(tensor)


def torch_step(is_ours: bool, batch: Batch) -> Contender:
    logits = torch.tensor(batch.logits, requires_grad=True)
    rest = [torch.tensor(x).long() for x in (batch.labels, batch.logit_length, batch.label_length)]

    def step() -> tuple[Any, Any]:
        if is_ours:
            ours: Any = tf_ctc_ops.torch.ctc_loss
            losses = ours(logits, *rest, reduction="none", input_kind="logits")
        else:
            losses = torch.nn.functional.ctc_loss(logits.log_softmax(-1), *rest, reduction="none")
        return losses.detach(), torch.autograd.grad(losses.sum(), logits)

    return step


def jax_step(loss: Any, batch: Batch) -> Contender:
    def total(*arguments: Any) -> tuple[Any, Any]:
        losses = loss(*arguments)
        return losses.sum(), losses

    def paddings(size: int, lengths: Any) -> Any:
        return (np.arange(size) >= lengths[:, None]).astype(np.float32)

    step = jax.jit(jax.grad(total, has_aux=True))
    arguments = jax.device_put(
        (
            batch.logits.transpose(1, 0, 2),
            paddings(len(batch.logits), batch.logit_length),
            batch.labels,
            paddings(batch.labels.shape[1], batch.label_length),
        )
    )
    return lambda: jax.block_until_ready(step(*arguments))[::-1]


def copy_step(logits: Any, threads: int) -> Callable[[], object]:
    """Copies the logits into memory that is already mapped. No loss can be faster."""
    sources = np.array_split(logits.ravel(), threads)
    targets, pool = [x.copy() for x in sources], ThreadPoolExecutor(threads)
    return lambda: list(pool.map(np.copyto, targets, sources))


def measure(batch: Batch) -> dict[str, float]:
    contenders = {
        "ours": tensorflow_step(ctc.ctc_loss, batch),
        "ours, PyTorch": torch_step(True, batch),
        "ours, JAX": jax_step(tf_ctc_ops.jax.ctc_loss, batch),
        "tf.nn": tensorflow_step(tf.nn.ctc_loss, batch),
        "PyTorch": torch_step(False, batch),
        "optax": jax_step(optax.ctc_loss, batch),
    }
    expected = contenders["ours"]()[0]
    for contender in contenders.values():
        np.testing.assert_allclose(contender()[0], expected, rtol=1e-3, atol=1e-3)
    copy = copy_step(batch.logits, harness.all_cores())
    return harness.milliseconds({**contenders, "one copy": copy})


def print_table(batches: Iterator[Batch]) -> None:
    harness.print_header(
        "shape (ms)", "B, T, L, C", "ours", *BINDINGS, *PEERS, "one copy", "speed-up"
    )
    results, speed_ups = [], []
    for batch in batches:
        results.append(times := measure(batch))
        speed_ups.append(min(times[name] for name in PEERS) / times["ours"])
        (frames, rows, classes), width = batch.logits.shape, batch.labels.shape[1]
        sizes = f"{rows}, {frames}, {width}, {classes}"
        harness.print_row(batch.name, sizes, *times.values(), f"{speed_ups[-1]:.1f}x")
    print(f"\nGeometric mean over the fastest peer: {statistics.geometric_mean(speed_ups):.1f}x")
    for binding, peer in BINDINGS.items():
        gain = statistics.geometric_mean(x[peer] / x[binding] for x in results)
        cost = statistics.geometric_mean(x[binding] / x["ours"] for x in results)
        print(f"{binding}: {gain:.1f}x {peer}, in {cost:.2f} times our TensorFlow op's time")


def print_trivial_call() -> None:
    """On a GPU, the host's time for a call is longer than that of the kernels."""
    log_probs = torch.randn(2, 1, 3).log_softmax(-1).requires_grad_()
    rest = torch.tensor([[1]]), torch.tensor([2]), torch.tensor([1])
    times = harness.milliseconds(
        {
            "ours": lambda: tf_ctc_ops.torch.ctc_loss(log_probs, *rest).backward(),
            "PyTorch": lambda: torch.nn.functional.ctc_loss(log_probs, *rest).backward(),
        }
    )
    ours, theirs = (1e3 * x for x in times.values())
    print(f"\nA trivial eager call in PyTorch, forward and backward, takes {ours:.0f} µs.", end=" ")
    print(f"PyTorch's own takes {theirs:.0f} µs, so the ratio is {ours / theirs:.2f}.")


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="adds the real emissions in it")
    options = parser.parse_args()
    torch.set_num_threads(harness.all_cores())
    harness.start(options.simd, harness.all_cores(), ["torch", "jax", "optax"])
    print_trivial_call()
    print_table(map(Batch.of, SHAPES))
    print_table(map(Batch.of, [PLATES]))
    if options.folder:
        print_table(real_batches(options.folder))


if __name__ == "__main__":
    main()
