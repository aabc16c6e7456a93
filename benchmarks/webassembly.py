"""Compares the JavaScript package with the native engine, one request at a time on one thread.

Usage: make wasm && python benchmarks/webassembly.py DATA
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import emission_sets
import harness
from emission_sets import EmissionSet

import tf_ctc_ops.numpy as ctc

ROUNDS = 5


def compare(folder: Path, name: str, scratch: Path) -> float:
    data = EmissionSet(folder / f"{name}_test.npz")
    model = emission_sets.language_model(folder, name)
    decoder = ctc.Decoder(data.vocabulary, language_model=model)
    decoder.save(scratch / "decoder.ctc")
    data.frames.tofile(scratch / "frames")
    (scratch / "lengths.json").write_text(json.dumps(data.lengths.tolist()))
    command: list[str | Path] = ["node", Path(__file__).with_name("webassembly.mjs")]
    native, javascript = [], []
    with subprocess.Popen(command, cwd=scratch, stdin=-1, stdout=-1, text=True) as node:
        assert node.stdin and node.stdout
        for _ in range(ROUNDS):
            print(file=node.stdin, flush=True)
            seconds, theirs = json.loads(node.stdout.readline())
            javascript.append(seconds)
            begin = time.perf_counter()
            ours = [decoder(row).text for row in data.rows]
            native.append(time.perf_counter() - begin)
    times = [1e6 * statistics.median(x) / len(ours) for x in (native, javascript)]
    same = sum(x == y for x, y in zip(ours, theirs, strict=True))
    harness.print_row(name, f"{same} of {len(ours)}", *times, f"{times[0] / times[1]:.2f}")
    return times[0] / times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    harness.print_header(
        "set", "same text", "native (µs)", "WebAssembly (µs)", "share of the speed"
    )
    with tempfile.TemporaryDirectory() as scratch:
        shares = [compare(folder, name, Path(scratch)) for name in emission_sets.NAMES]
    print(f"\nThe geometric mean is {statistics.geometric_mean(shares):.2f}.")


if __name__ == "__main__":
    main()
