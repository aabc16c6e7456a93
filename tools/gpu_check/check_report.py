"""Runs the hardware check's steps under time limits, and writes what happened as Markdown."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from commands import ROOT, Command

Record = dict[str, Any]

TOTAL_SECONDS = 560
# A few cores take far longer to build and emulate than a GPU's machine takes to build and run.
EMULATION_SLOWDOWN = 4
RECORD_MARK = "RECORD "
PEERS = ("PyTorch", "cuDNN", "optax", "torchaudio")


def _run_with_limit(command: Command, seconds: float) -> tuple[str | None, list[str]]:
    """Returns what went wrong, if anything, and the output, which is also shown as it comes."""
    with subprocess.Popen(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        assert process.stdout
        begin, lines = time.monotonic(), []
        timer = threading.Timer(seconds, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            for line in process.stdout:
                lines.append(line.rstrip())
                print(f"    {lines[-1][:200]}", file=sys.stderr, flush=True)
            status = process.wait()
        finally:
            timer.cancel()
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if status and time.monotonic() - begin >= seconds:
        return f"stopped after {seconds:.0f} s", lines
    return f"exit status {status}" if status else None, lines


class Report:
    """Each line goes to the file at once, so a run that is cut off still leaves a report."""

    def __init__(self, path: Path, folder: Path, emulate: bool) -> None:
        self.folder, self.emulate = folder, emulate
        self.failures: list[str] = []
        self._path, self._begin = path, time.monotonic()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("# tf_ctc_ops hardware check\n\n")

    def add(self, text: str) -> None:
        print(text, flush=True)
        with self._path.open("a") as file:
            file.write(f"{text}\n\n")

    def add_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.add("\n".join(f"| {' | '.join(x)} |" for x in (header, ["---"] * len(header), *rows)))

    def run(self, name: str, command: Command, seconds: float, is_peer: bool = False) -> list[str]:
        """A peer's failure is reported, but does not fail the check."""
        begin, scale = time.monotonic(), EMULATION_SLOWDOWN if self.emulate else 1
        left = self._begin + scale * TOTAL_SECONDS - begin
        problem: str | None = "no time was left"
        lines: list[str] = []
        if left > 1:
            problem, lines = _run_with_limit(command, min(scale * seconds, left))
        if not problem:
            self.add(f"passed: {name} ({time.monotonic() - begin:.0f} s)")
            return lines
        tail = "\n".join(line[:300] for line in lines[-15:])
        self.add(f"{'PEER ' * is_peer}FAILED: {name} ({problem})\n\n```\n{tail}\n```")
        if not is_peer:
            self.failures.append(name)
        return lines

    def run_worker(self, step: str, seconds: float, contender: str = "") -> list[Record]:
        """Returns the records that a step of check_worker.py printed before it ended."""
        worker = Path(__file__).with_name("check_worker.py")
        command: Command = [sys.executable, "-u", worker, step, contender, self.folder]
        name = f"{step}, {contender}" if contender else step
        flags = ["--emulate"] if self.emulate else []
        lines = self.run(name, [*command, *flags], seconds, contender in PEERS)
        return [json.loads(x[len(RECORD_MARK) :]) for x in lines if x.startswith(RECORD_MARK)]

    def finish(self) -> int:
        """Returns the exit status."""
        verdict = f"FAILED: {'; '.join(self.failures)}." if self.failures else "Nothing failed."
        self.add(f"{verdict} The run took {time.monotonic() - self._begin:.0f} s.")
        print(f"The report is in {self._path}")
        return int(bool(self.failures))
