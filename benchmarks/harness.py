"""Timing and printing that the benchmarks share."""

import argparse
import ctypes
import importlib.metadata
import os
import re
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import tensorflow as tf

from tf_ctc_ops._base import native

ROUNDS = 5
SECONDS_PER_TURN = 0.3
# Lets the previous contender's threads stop spinning.
PAUSE_SECONDS = 0.05


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    targets = native.simd_targets()
    parser.add_argument("--simd", choices=targets, default=targets[0])
    return parser


def start(simd: str, threads: int, packages: Sequence[str] = ()) -> None:
    """Sets TensorFlow up, and prints what the figures depend on."""
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    native.use_simd_target(simd)
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    setting = [cpu[1] if cpu else "unknown CPU", simd, f"{threads} thread(s)"]
    print(", ".join([*setting, f"TensorFlow {tf.__version__}", *versions]))


def all_cores() -> int:
    return len(os.sched_getaffinity(0))


def milliseconds(
    contenders: Mapping[str, Callable[[], object]], rounds: int = ROUNDS
) -> dict[str, float]:
    """Median times. Contenders take turns, so that drift in the machine hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for call in contenders.values():
        call()
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(PAUSE_SECONDS)
            deadline = time.perf_counter() + SECONDS_PER_TURN
            while (begin := time.perf_counter()) < deadline:
                call()
                times[name].append(1e3 * (time.perf_counter() - begin))
    return {name: statistics.median(values) for name, values in times.items()}


def added_megabytes(call: Callable[[], object]) -> float:
    """The rise in the process's peak memory, which Linux lets a process reset."""

    def peak() -> int:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    # Otherwise the call would reuse freed pages that still count as the process's own.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return (peak() - before) * 1024 / 1e6


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
        return str(cell)

    print("| " + " | ".join(map(text, cells)) + " |", flush=True)
