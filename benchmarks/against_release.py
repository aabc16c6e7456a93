"""Times the loss and its gradient, or the decoder, beside another build, such as a release.

One process cannot load two builds, so each has a worker process, and they take turns.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from shapes import PLATES, SHAPES, Shape

HOUR = Shape("an hour", 1, 180_000, 50_000, 32)
ROUNDS, SECONDS_PER_TURN = 5, 0.3


def tensorflow_step(shape: Shape) -> Callable[[], object]:
    import tensorflow as tf

    import tf_ctc_ops as ctc

    @tf.function
    def step(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(logits)
            losses = ctc.ctc_loss(labels, logits)
        return tape.gradient(losses, logits)

    tf.config.set_visible_devices([], "GPU")
    inputs = [tf.constant(x) for x in shape.make_inputs()]
    return functools.partial(step.get_concrete_function(*inputs), *inputs)


def torch_step(shape: Shape) -> Callable[[], object]:
    """On one thread, the time is nearly all the kernels'."""
    import torch

    from tf_ctc_ops.torch import ctc_loss

    torch.set_num_threads(1)
    labels, logits = map(torch.tensor, shape.make_inputs())
    rest = labels.long(), *(torch.full([shape.batch], x) for x in (shape.frames, shape.labels))
    logits.requires_grad_()
    return lambda: torch.autograd.grad(ctc_loss(logits, *rest, input_kind="logits"), logits)


@functools.cache
def decoder_step(path: str) -> Callable[[], object]:
    """Decodes a set with its word model, one request at a time."""
    from emission_sets import EmissionSet, language_model

    import tf_ctc_ops.numpy as ctc

    data = EmissionSet(Path(path))
    model = language_model(Path(path).parent, data.name)
    decoder = ctc.Decoder(data.vocabulary, language_model=model)
    return lambda: [decoder(row).words for row in data.rows]


STEPS = {"tensorflow": tensorflow_step, "torch": torch_step}


def serve(framework: str) -> None:
    """Reads a shape on each line, or a set's path, and answers with the times of one turn."""
    for line in sys.stdin:
        job, times = json.loads(line), []
        step = decoder_step(job) if isinstance(job, str) else STEPS[framework](Shape(*job))
        deadline = time.perf_counter() + SECONDS_PER_TURN
        while (begin := time.perf_counter()) < deadline:
            step()
            times.append(1e3 * (time.perf_counter() - begin))
        print(json.dumps(times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder that holds the other tf_ctc_ops")
    parser.add_argument("--framework", choices=STEPS, default="tensorflow")
    parser.add_argument("--sets", type=Path, help="times the decoder on this folder's sets instead")
    options, here = parser.parse_args(), Path(__file__).resolve().parent
    program = f"import against_release; against_release.serve({options.framework!r})"
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", program],
            cwd=here,
            env=os.environ | {"PYTHONPATH": str(root), "TF_CPP_MIN_LOG_LEVEL": "2"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for root in (here.parent, options.other.resolve())
    ]
    jobs: dict[str, object] = {shape.name: shape for shape in (*SHAPES, PLATES, HOUR)}
    if options.sets:
        jobs = {x: str(options.sets.resolve() / f"{x}_test.npz") for x in ("asr", "subword", "ocr")}
    print("| job (ms) | this | other | speed-up |\n| --- | --- | --- | --- |")
    for name, job in jobs.items():
        times: list[list[float]] = [[], []]
        for _ in range(1 if job is HOUR else ROUNDS):
            for worker, own in zip(workers, times, strict=True):
                assert worker.stdin and worker.stdout
                print(json.dumps(job), file=worker.stdin, flush=True)
                own += json.loads(worker.stdout.readline())
        ours, other = map(statistics.median, times)
        print(f"| {name} | {ours:,.2f} | {other:,.2f} | {other / ours:.2f}x |", flush=True)
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    main()
