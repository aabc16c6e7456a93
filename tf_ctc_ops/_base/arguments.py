"""Checks options that are chosen by name. It needs no TensorFlow, so the bindings use it too."""

from collections.abc import Sequence
from typing import Any

INPUT_KINDS = ("logits", "log_probs", "probs")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
