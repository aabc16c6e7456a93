"""The three weights of a text's score, and their defaults."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops._tf import checks

NAMES = ("lm_weight", "word_bonus", "unknown_penalty")
LARGEST = 1e6

# The defaults for each unit of language model. docs/benchmarks.md says how they were chosen.
_DEFAULTS = {
    None: (0.5, 0.0, 0.0),
    "word": (0.25, 1.0, 1.0),
    "character": (0.2, 0.5, 0.0),
    "token": (0.2, 0.75, 0.0),
}
_SUBWORD_DEFAULTS = {
    **_DEFAULTS,
    # An acoustic model that writes subwords has learnt much about words itself.
    "word": (0.175, 1.5, 1.0),
    # One doubtful token would collect the bonuses of all its characters.
    "character": (0.2, 0.0, 0.0),
}


def checked(name: str, value: Any) -> float:
    """A weight or a hotword's boost."""
    number = checks.as_float(name, value)
    lowest = 0 if name == "lm_weight" else -LARGEST
    if not lowest <= number <= LARGEST:
        raise ValueError(f"{name} is {number}, but must be between {lowest:g} and {LARGEST:g}")
    return number


def scalar(name: str, value: Any) -> Any:
    """Like `checked`, but a tensor is left for the op to check."""
    if not tf.is_tensor(value):
        return checked(name, value)
    checks.check_rank(name, value, 0)
    return tf.cast(value, tf.float32)


def with_defaults(given: dict[str, Any], unit: str | None, has_subwords: bool) -> dict[str, float]:
    by_unit = _SUBWORD_DEFAULTS if has_subwords else _DEFAULTS
    defaults = dict(zip(NAMES, by_unit[unit], strict=True))
    return {x: defaults[x] if given[x] is None else checked(x, given[x]) for x in NAMES}
