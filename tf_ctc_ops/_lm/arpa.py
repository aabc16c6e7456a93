"""Feeds an ARPA file, as people save them, to the native reader."""

import ctypes

import numpy as np

from tf_ctc_ops._base import files
from tf_ctc_ops._base.library import hooks

KENLM_BINARY = b"mmap lm "
OUT_OF_MEMORY = 8

hooks.TfCtcPrivateArpaNew.restype = ctypes.c_void_p
hooks.TfCtcPrivateArpaError.restype = ctypes.c_char_p


def read_tables(path: str, progress: bool | None) -> np.typing.NDArray[np.int64]:
    reader = ctypes.c_void_p(hooks.TfCtcPrivateArpaNew())

    def check(code: int) -> None:
        if code:
            cause = hooks.TfCtcPrivateArpaError(reader).decode(errors="replace")
            raise (MemoryError if code == OUT_OF_MEMORY else ValueError)(f"{path}, {cause}")

    try:
        with files.open_file(path, progress) as file:
            if file.start.startswith(KENLM_BINARY):
                raise ValueError(
                    f"{path} is a KenLM binary, not an ARPA file. Use the .arpa file that "
                    "build_binary made it from."
                )
            for chunk in map(str.encode, file.text_chunks()):
                check(hooks.TfCtcPrivateArpaFeed(reader, chunk, ctypes.c_size_t(len(chunk))))
        table_bytes = ctypes.c_uint64()
        check(hooks.TfCtcPrivateArpaFinish(reader, ctypes.byref(table_bytes)))
        tables = np.empty(table_bytes.value // 8, np.int64)
        check(hooks.TfCtcPrivateArpaWrite(reader, ctypes.c_void_p(tables.ctypes.data)))
        return tables
    finally:
        hooks.TfCtcPrivateArpaDelete(reader)
