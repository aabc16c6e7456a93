"""Cuts a large corpus into clips on several GPUs, with Hugging Face's `datasets` as the engine.

Usage: python examples/clips_at_scale.py CORPUS OUTPUT --devices cuda:0 cuda:1 [ctc clips' options]

Each subfolder of CORPUS is a shard, which one worker gives to `ctc clips`. Running the same command
again goes on where each shard stopped.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import datasets


def cut(shard: dict[str, str], rank: int | None, options: argparse.Namespace) -> dict[str, int]:
    output = options.output / Path(shard["folder"]).name
    command = [sys.executable, "-m", "tf_ctc_ops", "clips", shard["folder"], "--output", output]
    command += ["--device", options.devices[rank or 0], *options.others]
    with Path(f"{output}.log").open("a") as log:
        return {"status": subprocess.run(command, stderr=log, check=False).returncode}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--devices", nargs="+", required=True, help="one for each worker")
    options, others = parser.parse_known_args()
    options.others = others
    folders = sorted(x for x in options.corpus.iterdir() if not x.name.startswith("."))
    if not folders or not all(x.is_dir() for x in folders):
        parser.error(f"{options.corpus} must hold only folders, which are the shards")
    options.output.mkdir(parents=True, exist_ok=True)
    shards = datasets.Dataset.from_dict({"folder": list(map(str, folders))})
    done = shards.map(
        cut, with_rank=True, num_proc=len(options.devices), fn_kwargs={"options": options}
    )
    for shard in (failed := [x for x in done if x["status"]]):
        print(f"{shard['folder']} had failures; see its log in {options.output}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
