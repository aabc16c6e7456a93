"""Remembers with which blank a layer has overwritten a tensor's padding.

To a loss, a metric or a decoder with another blank, such padding would be a label that is certain.
They look their input up here, and raise an error in the place of a wrong result.
"""

import weakref
from typing import Any

# The keys are ids, since not every back end's tensors take attributes or can be hashed.
_BLANKS: dict[int, int] = {}


def remember(logits: Any, blank_index: int) -> None:
    _BLANKS[id(logits)] = blank_index
    weakref.finalize(logits, _BLANKS.pop, id(logits), None).atexit = False


def check(logits: Any, blank_index: int) -> None:
    if (masked_with := _BLANKS.get(id(logits), blank_index)) == blank_index:
        return
    classes = logits.shape[-1]
    # One may count from the end. If the classes are unknown, that cannot be settled.
    is_same = (
        (masked_with - blank_index) % classes == 0
        if classes
        else (masked_with < 0) != (blank_index < 0)
    )
    if not is_same:
        raise ValueError(
            f"blank_index is {blank_index} here, but {masked_with} in the MaskFrames or CTCHead "
            "that masked these logits. Give both the same vocabulary, or the same blank_index."
        )
