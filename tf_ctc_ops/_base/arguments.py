"""Checks plain Python arguments."""

import inspect
import math
import numbers
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

INPUT_KINDS = ("logits", "log_probs", "probs")
MAX_BEAM_WIDTH = 65536
MAX_TOP_PATHS = 4096
MAX_DELAY_PENALTY = 100


def warn(message: str) -> None:
    """Points the warning at the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tf_ctc_ops."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def check_choice(name: str, value: Any, choices: Sequence[str | None]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _scalar(value: Any) -> Any:
    return np.asarray(value)[()] if hasattr(value, "__array__") else value


def as_int(name: str, value: Any) -> int:
    """As in `tf.nn`, a float that holds a whole number counts as an integer."""
    number = _scalar(value)
    if isinstance(number, (float, np.floating)) and float(number).is_integer():
        return int(number)
    try:
        return operator.index(number)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def as_float(name: str, value: Any) -> float:
    if not isinstance(number := _scalar(value), numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(number)


def as_delay_penalty(value: Any) -> float:
    if not 0 <= (penalty := as_float("delay_penalty", value)) <= MAX_DELAY_PENALTY:
        raise ValueError(
            f"delay_penalty is {penalty}, but must be between 0 and {MAX_DELAY_PENALTY}"
        )
    return penalty


def as_blank_index(value: Any, classes: int | None, name: str = "blank_index") -> int:
    """A negative index stays negative, since the number of classes may not be known yet."""
    index = as_int(name, value)
    if classes and not -classes <= index < classes:
        raise ValueError(f"{name} {index} is out of range for {classes} classes")
    return index


def as_plain(value: Any) -> Any:
    """Turns an array, or an eager tensor that may be ragged, into nested lists."""
    if hasattr(value, "to_list"):
        return value.to_list()
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def as_strings(name: str, texts: Any) -> list[str]:
    if isinstance(texts := as_plain(texts), (str, bytes)):
        raise TypeError(f"{name} must be a list, as in [{texts!r:.60}]")
    listed = list(texts)
    kinds = set(map(type, listed))
    if kinds <= {str}:
        return listed
    listed = list(map(as_plain, listed))
    if not all(isinstance(text, (str, bytes)) for text in listed):
        raise TypeError(f"{name} must hold strings")
    return [text.decode() if isinstance(text, bytes) else str(text) for text in listed]


def beam_options(
    beam_width: Any,
    top_paths: Any,
    token_threshold: Any,
    beam_threshold: Any,
    limit_error: Callable[[str], Exception] = ValueError,
) -> dict[str, Any]:
    """Checks the options of a beam search. A threshold of None becomes infinity."""
    options: dict[str, Any] = {}
    for name, value, limit in (
        ("beam_width", beam_width, MAX_BEAM_WIDTH),
        ("top_paths", top_paths, MAX_TOP_PATHS),
    ):
        options[name] = count = as_int(name, value)
        if count < 1:
            raise ValueError(f"{name} is {count}, but must be at least 1")
        if count > limit:
            raise limit_error(f"{name} is {count}, but the limit is {limit}")
    if (paths := options["top_paths"]) > (width := options["beam_width"]):
        raise limit_error(f"requested more paths than the beam width: {paths} > {width}")
    for name, value in (("token_threshold", token_threshold), ("beam_threshold", beam_threshold)):
        options[name] = nats = math.inf if value is None else as_float(name, value)
        if not nats >= 0:
            raise ValueError(
                f"{name} is {nats}, but must be at least 0: it counts nats below the best"
            )
    return options
