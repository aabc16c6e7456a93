"""Describes this Python's TensorFlow as JSON, without the cost of importing it."""

import importlib.metadata
import importlib.util
import json
import sys
from pathlib import Path

DISTRIBUTIONS = ("tensorflow", "tensorflow-cpu", "tensorflow-aarch64", "tf-nightly")


def main() -> None:
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or spec.origin is None:
        sys.exit("TensorFlow is not installed")
    root = Path(spec.origin).parent
    for name in DISTRIBUTIONS:
        for info in root.parent.glob(f"{name.replace('-', '_')}-*.dist-info"):
            found = {
                "distribution": name,
                "version": importlib.metadata.Distribution.at(info).version,
                "root": str(root),
                "record": str(info / "RECORD"),
            }
            print(json.dumps(found))
            return
    sys.exit(f"{root} belongs to none of {', '.join(DISTRIBUTIONS)}")


if __name__ == "__main__":
    main()
