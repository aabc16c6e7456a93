"""Counts the sm_90 instructions of the float32 CUDA sweep, and fails if they miss their targets.

It needs nvcc and nvdisasm, but no GPU. The `test` extra installs nvdisasm.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parent / "packaging"))

import cuda_build
from commands import run

KERNEL = "5SweepIf"  # This is how the compiler spells Sweep<float>.
CHUNK_FRAMES = 16
MAX_PER_FRAME = 50
# A state is two words, and each frame passes one state to the next lane.
FAST_SHUFFLES = 2 * CHUNK_FRAMES


class Loop(NamedTuple):
    """The loop over a sweep's chunks, in which each lane advances one position."""

    direction: str
    opcodes: list[str]
    # The part from the first frame's shuffle to the last frame's.
    frame_opcodes: list[str]

    def figures(self) -> dict[str, float]:
        def count(pattern: str, opcodes: list[str]) -> int:
            return sum(bool(re.match(pattern, opcode)) for opcode in opcodes)

        return {
            "instructions per position and frame": len(self.opcodes) / CHUNK_FRAMES,
            "float64": count(r"D(ADD|MUL|FMA|SETP|MNMX)|.*\.F64", self.opcodes),
            "branches between frames": count(r"BR[AX]|JMP|CALL|BSSY", self.frame_opcodes),
            "spills": count(r"(LDL|STL)", self.opcodes),
        }


def disassemble() -> str:
    nvcc = cuda_build.find_nvcc()
    places = [str(folder / "nvdisasm") for folder in cuda_build.python_tool_folders()]
    nvdisasm = next(filter(None, map(shutil.which, [*places, "nvdisasm"])), None)
    if not (nvcc and nvdisasm):
        raise SystemExit("This needs nvcc and nvdisasm.")
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "loss.cubin")
        flags = [*cuda_build.NVCC_FLAGS, "-arch=sm_90", "-cubin"]
        run(nvcc, *flags, "cc/cuda/loss.cu", "-o", cubin)
        sections = run(nvdisasm, "--print-code", cubin).split("\t.section\t")
    return next(section for section in sections if KERNEL in section.partition("\n")[0])


def fast_loops(listing: str) -> list[Loop]:
    """Finds the fast form's loops by their number of shuffles. A loop ends in a jump back."""
    opcodes: list[str] = []
    labels: dict[str, int] = {}
    loops: dict[str, Loop] = {}
    for line in listing.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(opcodes)
        elif instruction := re.search(r"\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)(.*);", line):
            opcodes.append(instruction[1])
            target = re.search(r"\.L\w+", instruction[2])
            if not (target and target[0] in labels):
                continue
            body = opcodes[labels[target[0]] :]
            for direction, shuffle in (("alpha", "SHFL.UP"), ("beta", "SHFL.DOWN")):
                places = [i for i, opcode in enumerate(body) if opcode == shuffle]
                if len(places) == FAST_SHUFFLES:
                    loop = Loop(direction, body, body[places[0] : places[-1]])
                    loops.setdefault(direction, loop)
    return list(loops.values())


def main() -> None:
    loops = fast_loops(disassemble())
    if len(loops) != 2:
        raise SystemExit(f"Expected the loops of alpha and beta, but found {len(loops)}.")
    missed = False
    for loop in loops:
        figures = loop.figures()
        print(f"{loop.direction}: " + ", ".join(f"{x:.3g} {name}" for name, x in figures.items()))
        instructions, *unwanted = figures.values()
        missed |= instructions > MAX_PER_FRAME or any(unwanted)
    if missed:
        raise SystemExit(f"The targets are {MAX_PER_FRAME} instructions, and none of the rest.")


if __name__ == "__main__":
    main()
