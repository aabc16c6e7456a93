"""Python and JavaScript mirror structs of the C and C++ code. Their layouts must be the same."""

import ctypes
import re
import struct

import pytest
from helpers import ROOT, output_of

from tf_ctc_ops._base import arrays, native
from tf_ctc_ops.numpy import _labels, _results
from tf_ctc_ops.numpy._aligner import aligner
from tf_ctc_ops.numpy._decoder import search

# This prints a line for a struct: its size, and the offset, size and kind of each scalar in it.
PROGRAM = r"""
#include <cstdio>
#include <type_traits>
#include "cc/capi/entry_points.h"
#include "cc/decoder/decoder_file.h"
using namespace tf_ctc;
using namespace tf_ctc::decoder;
template <class T>
void Print(const void* start, const T& field) {
  if constexpr (std::is_same_v<T, tf_ctc_spans>) {
    Print(start, field.items), Print(start, field.count);
  } else if constexpr (std::is_same_v<T, Weights>) {
    const auto& [first, second, third] = field;
    Print(start, first), Print(start, second), Print(start, third);
  } else {
    static_assert(std::is_scalar_v<T>);
    printf(" %td,%zu,%d", (const char*)&field - (const char*)start, sizeof(T),
           std::is_floating_point_v<T>);
  }
}
template <class... Fields>
void PrintAll(const void* start, const Fields&... fields) { (Print(start, fields), ...); }
"""


def native_layout(folder, name, fields, source=None):
    """A struct that no header has is cut from `source`. A wrong field count does not compile."""
    pattern = rf"^struct {name} {{.*?^}};"
    definition = re.search(pattern, (ROOT / source).read_text(), re.M | re.S)[0] if source else ""
    names = ", ".join(f"field{i}" for i in range(fields))
    (folder / "layout.cc").write_text(
        f"{PROGRAM}{definition} int main() {{ {name} value = {{}}; auto& [{names}] = value;"
        f'printf("%zu", sizeof(value)); PrintAll(&value, {names}); }}'
    )
    output_of("c++", "-std=c++17", "-I.", folder / "layout.cc", "-o", folder / "layout")
    size, *scalars = output_of(folder / "layout").split()
    return int(size), [tuple(map(int, x.split(","))) for x in scalars]


def layout_of(mirror):
    if not isinstance(mirror, struct.Struct):
        return ctypes.sizeof(mirror), [
            (getattr(mirror, name).offset, ctypes.sizeof(kind), kind._type_ in "fd")
            for name, kind in mirror._fields_
        ]
    mode, scalars, before = mirror.format[0], [], ""
    for count, code in re.findall(r"(\d*)(\D)", mirror.format[1:]):
        for _ in range(int(count or 1)):
            before += code
            size = struct.calcsize(mode + code)
            scalars.append((struct.calcsize(mode + before) - size, size, code in "fd"))
    return mirror.size, scalars


MIRRORS = {
    "tf_ctc_frames": (arrays._FRAMES, 4),
    "tf_ctc_span": (_results._SPAN, 6),
    "tf_ctc_transcript": (_results._TRANSCRIPT, 9),
    "tf_ctc_alignment": (_results._ALIGNMENT, 3),
    "tf_ctc_spans": (_results._SPANS, 2),
    "tf_ctc_text": (aligner._TEXT, 5),
    "capi::Bytes": (native._Bytes, 2),
    "Weights": (native.Weights, 3),
    "RowToAlign": (_labels._ROW_TO_ALIGN, 7, "cc/capi/labels.cc"),
    "StoredOptions": (
        struct.Struct(search._OPTIONS.format.replace("4x", "I")),
        12,
        "cc/decoder/decoder_file.cc",
    ),
}


@pytest.mark.parametrize("name", MIRRORS)
def test_python(tmp_path, name):
    mirror, *description = MIRRORS[name]
    assert layout_of(mirror) == native_layout(tmp_path, name, *description)


@pytest.mark.needs("torch")
def test_pytorch(tmp_path):
    from tf_ctc_ops.torch._kernels import _Arguments

    expected = native_layout(tmp_path, "Call", len(_Arguments._fields_), "cc/capi/torch.cc")
    assert layout_of(_Arguments) == expected


@pytest.mark.parametrize(
    ("name", "function", "base"),
    [("span", "spansAt", "item"), ("transcript", "takeTranscript", "at")],
)
def test_javascript(name, function, base):
    """Its layouts are Python's with pointers and sizes of 32 bits."""
    source = (ROOT / "js" / "binding.js").read_text()
    narrow = re.sub("[PN]", "I", MIRRORS[f"tf_ctc_{name}"][0].format)
    size, scalars = layout_of(struct.Struct(narrow))
    assert f"const {name.upper()}_BYTES = {size};" in source
    body = re.search(rf"function {function}\(.*?\n}}", source, re.S)[0]
    read = {
        (int(offset or 0), 4, kind == "Float")
        for kind, offset in re.findall(rf"get([A-Za-z]+)32\({base}(?: \+ (\d+))?, true", body)
    }
    for offset in re.findall(r"spansAt\(memory, at \+ (\d+)", body):
        read |= {(int(offset), 4, False), (int(offset) + 4, 4, False)}
    assert sorted(read) == scalars
