"""Keeps what an object works out from its own attributes, such as a native object."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

_Owner = TypeVar("_Owner", bound="HasDerived")
_Value = TypeVar("_Value")


def derived(method: Callable[[_Owner], _Value]) -> Callable[[_Owner], _Value]:
    """Runs a method once. TensorFlow would evaluate a cached property whenever it saves."""

    @functools.wraps(method)
    def once(self: _Owner) -> _Value:
        values = vars(self).setdefault("_derived", {})
        if method.__name__ not in values:
            values.setdefault(method.__name__, method(self))
        return values[method.__name__]

    return once


class HasDerived:
    """Its pickles and copies leave the derived values out."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_derived"}
