"""Builds the C++ tests and fuzz targets that need no TensorFlow, with the compiler in CXX."""

import argparse
import shlex
from pathlib import Path

from commands import CPU_LAYERS, compile_objects, link_command, run_all, sources_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the programs and their objects")
    parser.add_argument("names", nargs="+", help="such as cpu_test or fuzz/arpa")
    parser.add_argument("--flags", type=shlex.split, default=[], help="to compile and link with")
    options = parser.parse_args()
    folder, flags = options.folder.absolute(), [*options.flags, "-UNDEBUG"]
    library = compile_objects(sources_of(*CPU_LAYERS), folder, flags)
    mains = compile_objects([f"tests/native/{name}.cc" for name in options.names], folder, flags)
    run_all(
        link_command(
            folder / name.replace("/", "_"),
            *flags,
            *(["-fsanitize=fuzzer"] if name.startswith("fuzz/") else []),
            entry,
            *library,
        )
        for name, entry in zip(options.names, mains, strict=True)
    )


if __name__ == "__main__":
    main()
