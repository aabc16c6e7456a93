"""Builds and opens the tables of a language model. cc/capi/language_models.cc does the work."""

import ctypes
import json
import struct
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from tf_ctc_ops._base import native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops.numpy._vocabulary.special_tokens import is_special

Allocate: TypeAlias = Callable[[int], tuple[Any, Array]]
"""Gives int64 tables of some size in bytes, and an array through which to fill them."""

LETTER_CASES = ("same", "upper", "lower")
_COMMON_WORDS = 1000


def allocate_array(size: int) -> tuple[Array, Array]:
    tables = np.empty(size // 8, np.int64)
    return tables, tables


def build(source: native.Handle, chunks: Iterable[bytes], allocate: Allocate) -> Any:
    """Feeds a reader or an estimator, and returns its tables."""
    library, size = native.library(), ctypes.c_uint64()
    for chunk in chunks:
        library.TfCtcPrivateFeed(source, chunk)
    library.TfCtcPrivateFinish(source, ctypes.byref(size))
    tables, memory = allocate(size.value)
    library.TfCtcPrivateWriteTables(source, memory.ctypes.data)
    return tables


class OpenedModel:
    """Tables whose checksum is right.

    Attributes:
        unit: only a model that we have estimated records it.
        counts: the number of n-grams of each order.
        vocabulary_config: for the unit "token", and otherwise None.
        common_words: the likeliest words, with their log-probabilities.
        letter_case: that of those words; "same" for both or neither.
    """

    def __init__(self, tables: Array) -> None:
        self.tables, self.handle = tables, native.library().TfCtcPrivateOpenModel(tables)
        description = native.library().TfCtcPrivateDescribeModel(self.handle, _COMMON_WORDS)
        unit, counts, vocabulary, *words = native.unpack(description)
        self.unit = dict(enumerate(native.UNITS)).get(int.from_bytes(unit, "little"))
        self.counts: list[int] = np.frombuffer(counts, np.uint64).tolist()
        self.vocabulary_config = json.loads(vocabulary) if vocabulary else None
        self.common_words = {x[4:].decode(): struct.unpack_from("<f", x)[0] for x in words}
        text = "".join(word for word in self.common_words if not is_special(word))
        self.letter_case = "upper" if text.isupper() else "lower" if text.islower() else "same"
