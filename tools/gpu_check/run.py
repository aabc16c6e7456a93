"""Builds, checks and times the CUDA kernels on a GPU. Needs nvcc, CMake, Ninja, PyTorch and JAX.

Every step runs in a process of its own, so that one that crashes or hangs costs only its own
lines of the report.
"""

import argparse
import itertools
import math
import os
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "packaging"))

import cuda_build
from check_report import Record, Report
from commands import ROOT

# For each way to call our loss, its peers. The drop-in replaces only PyTorch's own call.
LOSS_PEERS = {
    "ours": ("PyTorch", "cuDNN"),
    "ours, drop-in": ("PyTorch", "cuDNN"),
    "ours, JAX": ("optax",),
}
CLOCKS = ("wall", "device")


def describe_machine(report: Report) -> None:
    # This step is the first to import PyTorch and JAX, from a cold disk.
    for record in report.run_worker("machine", 120):
        report.add(", ".join(f"{name} {value}" for name, value in record.items()))


def build(report: Report) -> None:
    report.run_worker("build", 240)


def run_programs(report: Report) -> None:
    for program in ("cuda_test", "warpctc_cuda"):
        report.run(program, [report.folder / program], 60)


def run_cases(report: Report) -> None:
    for record in report.run_worker("cases", 60):
        report.add(f"{record['cases']} cases gave their known answers.")


def check_frameworks(report: Report) -> None:
    for name in ("16-bit input", "alignment", "other losses", "error counts", "JAX's memory"):
        report.run_worker("frameworks", 40, name)
    for name in ("a side stream", "graph capture"):
        if report.emulate:
            report.add(f"SKIPPED, needs a GPU: {name}")
        else:
            report.run_worker("frameworks", 40, name)


def check_sizes(report: Report) -> None:
    for name in ("random batches", "large batches", "64-bit offsets", "contention"):
        if report.emulate:
            report.add(f"SKIPPED, needs a GPU: {name}")
        else:
            report.run_worker("sizes", 90, name)


def _time(record: Record | None, clock: str) -> float | None:
    return record[clock] if record else None


def _cell(record: Record | None) -> str:
    return " / ".join(f"{x:.3f}" if (x := _time(record, c)) else "n/a" for c in CLOCKS)


def _speed_up(ours: Record | None, peers: list[Record | None], clock: str) -> float | None:
    mine, theirs = _time(ours, clock), list(filter(None, (_time(x, clock) for x in peers)))
    return min(theirs) / mine if mine and theirs else None


def _ratios(ratios: list[float | None]) -> str:
    return " / ".join(f"{x:.1f}x" if x else "n/a" for x in ratios)


def time_loss(report: Report) -> None:
    names = dict.fromkeys(itertools.chain(LOSS_PEERS, *LOSS_PEERS.values()))
    results = {
        name: {record["shape"]: record for record in report.run_worker("loss", 45, name)}
        for name in names
    }
    shapes = list(dict.fromkeys(shape for result in results.values() for shape in result))
    report.add_table(
        ["loss and gradient (ms, wall / device)", *names],
        [[shape, *(_cell(results[name].get(shape)) for name in names)] for shape in shapes],
    )
    rows = []
    for name, peers in LOSS_PEERS.items():
        pairs = [(results[name].get(x), [results[peer].get(x) for peer in peers]) for x in shapes]
        by_clock = [[_speed_up(*pair, clock) for pair in pairs] for clock in CLOCKS]
        summaries = (
            _ratios([summarise(filter(None, x)) if x and all(x) else None for x in by_clock])
            for summarise in (statistics.geometric_mean, min)
        )
        errors = [record["error"] for record in results[name].values()]
        rows.append([name, " or ".join(peers), *summaries, f"{max(errors, default=math.nan):.0e}"])
    report.add_table(
        ["speed-up (wall / device)", "over", "geometric mean", "least", "gradient error"], rows
    )


def time_beam(report: Report) -> None:
    ours, peer = (
        next(iter(report.run_worker("beam", 30, name)), None) for name in ("ours", "torchaudio")
    )
    ratios = _ratios([_speed_up(ours, [peer], clock) for clock in CLOCKS])
    report.add_table(
        ["beam search (ms, wall / device)", "ours", "torchaudio", "speed-up (target 10x)"],
        [["width 10, 500 classes", _cell(ours), _cell(peer), ratios]],
    )
    if ours and peer:
        same = sum(a == b for a, b in zip(ours["rows"], peer["rows"], strict=True))
        report.add(f"The transcripts agree in {same} of {len(ours['rows'])} rows.")


def sanitize(report: Report) -> None:
    beside_nvcc = Path(cuda_build.find_nvcc() or "nvcc").resolve().with_name("compute-sanitizer")
    names = ["compute-sanitizer", str(beside_nvcc), "/usr/local/cuda/bin/compute-sanitizer"]
    sanitizer = next(filter(None, map(shutil.which, names)), None)
    if report.emulate or not sanitizer:
        report.add(f"SKIPPED, {'needs a GPU' if report.emulate else 'missing'}: compute-sanitizer")
        return
    for tool in ("memcheck", "racecheck", "synccheck"):
        options = ["--tool", tool, "--error-exitcode", "1"]
        report.run(tool, [sanitizer, *options, report.folder / "cuda_test", "short"], 40)


STAGES: dict[str, Callable[[Report], None]] = {
    "programs": run_programs,
    "cases": run_cases,
    "frameworks": check_frameworks,
    "sizes": check_sizes,
    "sanitizers": sanitize,
    "loss": time_loss,
    "beam": time_beam,
}


def main() -> None:
    cache = Path(os.environ.get("TF_CTC_OPS_CACHE", ROOT / ".cache")) / "gpu_check"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--report", type=Path, default=ROOT / "out" / "gpu_check.md")
    parser.add_argument(
        "--emulate", action="store_true", help="try this script on the emulator, with tiny shapes"
    )
    options = parser.parse_args()
    folder = cache / ("emulated" if options.emulate else "cuda")
    report = Report(options.report, folder, options.emulate)
    if options.emulate:
        report.add("EMULATED on the CPU: the times below say nothing about a GPU.")
    for prerequisite in (describe_machine, build):
        prerequisite(report)
        if report.failures:
            raise SystemExit(report.finish())
    for name in options.stages:
        STAGES[name](report)
    raise SystemExit(report.finish())


if __name__ == "__main__":
    main()
