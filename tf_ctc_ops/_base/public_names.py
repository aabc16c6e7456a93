"""Gives classes and functions the names that the docs have for them."""

from collections.abc import Mapping
from typing import Any


def publish(package: Mapping[str, Any], public_name: str | None = None) -> None:
    """Marks what a package defines in its own modules, and exports, as the package's.

    A pickle names a class or a function by its `__module__`. With the public name there, the
    pickle still opens after the private module has moved.

    Args:
        package: the package's `globals()`.
        public_name: the module from which users take the names, if that is not the package.
    """
    for member in (package[name] for name in package["__all__"]):
        if member.__module__.startswith(package["__name__"] + "."):
            member.__module__ = public_name or package["__name__"]
