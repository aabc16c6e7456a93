import re
import subprocess
import sys

from helpers import ROOT


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_custom_loop_learns_to_read():
    output = run_example("ocr_custom_loop.py", "--steps", 300)
    right = re.findall(r"(\d+) of 200 unseen lines", output)
    assert len(right) == 2
    assert all(int(count) > 100 for count in right)
