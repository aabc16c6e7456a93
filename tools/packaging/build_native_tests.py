"""Builds the C++ tests and fuzz targets that need no TensorFlow, with the compiler in CXX."""

import argparse
import shlex
from pathlib import Path

from commands import SETTINGS, Build, sources_of

# These need XLA's headers.
LEFT_OUT = ("cc/xla/", "cc/capi/jax.cc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the programs and their objects")
    parser.add_argument("names", nargs="+", help="such as cpu_test or fuzz/arpa")
    parser.add_argument("--flags", type=shlex.split, default=[], help="to compile and link with")
    options = parser.parse_args()
    build, flags = Build(options.folder), [*options.flags, "-UNDEBUG"]
    sources = [x for x in sources_of(*SETTINGS["ENGINE_LAYERS"]) if not x.startswith(LEFT_OUT)]
    library = build.compile_library(sources, flags)
    for name in options.names:
        objects = [*build.compile([f"tests/native/{name}.cc"], flags), *library]
        fuzzer = ["-fsanitize=fuzzer"] if name.startswith("fuzz/") else []
        build.link(name.replace("/", "_"), objects, *flags, *fuzzer)
    build.run()


if __name__ == "__main__":
    main()
