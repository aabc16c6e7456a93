"""The time and memory that a new process needs before it can decode."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import resource, string, sys, time

def report(begin):
    print(time.perf_counter() - begin, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)

begin = time.perf_counter()
import tf_ctc_ops.numpy as ctc
report(begin)
begin = time.perf_counter()
model = ctc.LanguageModel.from_file(sys.argv[1], progress=False)
ctc.Decoder(ctc.Vocabulary(" '" + string.ascii_uppercase, add_blank=True), language_model=model)
report(begin)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a language model of English words")
    command = [sys.executable, "-c", PROGRAM, parser.parse_args().model]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(7)]
    figures = [statistics.median(column) for column in zip(*runs, strict=True)]
    print("import: {:.2f} s, {:.0f} MB\nwith a decoder: {:.2f} s more, {:.0f} MB".format(*figures))


if __name__ == "__main__":
    main()
