"""Gives a module's methods to whoever loads it from a SavedModel."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf


def traced(method: Callable[..., Any], *signatures: Sequence[Any]) -> Any:
    """A loaded function can be called only in the ways in which it was traced."""
    function = tf.function(method, autograph=False)
    for arguments in signatures:
        function.get_concrete_function(*arguments)
    return function


class SavesMethods(tf.Module):
    """Traces its methods only when it is saved, and once for each save."""

    def _traced_methods(self) -> dict[str, Any]:
        """tf.saved_model.save makes `_default_save_signature` among them the default signature."""
        raise NotImplementedError

    def _trackable_children(self, save_type: Any = "checkpoint", **options: Any) -> dict[str, Any]:
        children = super()._trackable_children(save_type, **options)
        if save_type != "savedmodel":
            return children
        cache = options["cache"]
        if self not in cache:
            cache[self] = self._traced_methods()
        return {**cache[self], **children}
