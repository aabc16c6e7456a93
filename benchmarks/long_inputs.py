"""Time and extra memory against the length of one row, each in a new process."""

import multiprocessing
import time

import harness
import tensorflow as tf
from alignment import TASKS
from shapes import Shape

SIZES = [(10_000, 2_000), (20_000, 4_000), (50_000, 10_000)]
HOUR = 180_000, 50_000


def measure(task: str, frames: int, labels: int) -> str:
    tf.config.set_visible_devices([], "GPU")
    inputs = [tf.constant(x) for x in Shape("", 1, frames, labels, 32).make_inputs()]
    TASKS[task](inputs[0][:, :1], inputs[1][:2])
    begin = time.perf_counter()
    megabytes = harness.added_megabytes(lambda: TASKS[task](*inputs))
    return f"{time.perf_counter() - begin:.2f} s, {megabytes:.0f} MB"


def main() -> None:
    harness.print_header("T, L", "loss and gradient", "alignment")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for size in [*SIZES, HOUR]:
            cells = (
                pool.apply(measure, (task, *size)) for task in ("loss and gradient", "alignment")
            )
            harness.print_row(f"{size[0]:,}, {size[1]:,}", *cells)


if __name__ == "__main__":
    main()
