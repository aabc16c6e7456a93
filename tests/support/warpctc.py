"""Calls the loss through ctc.h, which needs no framework."""

import ctypes
import sys

import numpy as np

from tf_ctc_ops import sysconfig
from tf_ctc_ops._base import native

FOLDER = sysconfig.get_lib()
# Off Linux, the engine itself has these functions.
LIBRARY = ctypes.CDLL(f"{FOLDER}/libwarpctc.so" if sys.platform == "linux" else str(native.LIBRARY))
SUCCESS, INVALID_VALUE = 0, 2


class Options(ctypes.Structure):
    _fields_ = (("loc", ctypes.c_int), ("threads", ctypes.c_uint64), ("blank", ctypes.c_int))


def compute(batch, threads=0, with_gradient=True, loc=0):
    def pointer(array):
        return None if array is None else array.ctypes.data_as(ctypes.c_void_p)

    suffix = "_double" if batch.logits.dtype == np.float64 else ""
    _, rows, classes = batch.logits.shape
    sizes = pointer(batch.label_length), pointer(batch.logit_length), classes, rows
    options, size = Options(loc, threads, batch.blank_index), ctypes.c_size_t()
    status = LIBRARY["get_workspace_size" + suffix](*sizes, options, ctypes.byref(size))
    if status != SUCCESS:
        return status, None, None
    labels = np.array([label for row in batch.label_lists() for label in row], np.int32)
    costs = np.full(rows, np.nan, batch.logits.dtype)
    gradient = np.full_like(batch.logits, np.nan) if with_gradient else None
    guarded = np.full(size.value + 65, 255, np.uint8)
    arrays = map(pointer, (batch.logits, gradient, labels))
    status = LIBRARY["compute_ctc_loss" + suffix](
        *arrays, *sizes, pointer(costs), pointer(guarded[1:]), options
    )
    assert (guarded[-64:] == 255).all()
    return status, costs, gradient
