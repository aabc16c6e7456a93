import argparse
import sys

from tf_ctc_ops._command import self_check

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tf_ctc_ops")
    parser.add_argument(
        "command", choices=["check"], help="print the build, and test each visible device"
    )
    parser.parse_args()
    sys.exit(0 if self_check.run() else 1)
