"""Arrays that every call of an op takes as inputs."""

import tensorflow as tf

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._tensorflow.library import ops


class Constants:
    """Eager calls share one set of tensors, since converting many strings takes milliseconds."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self._eager: dict[str, tf.Tensor] | None = None
        self._keeper: list[tf.Tensor] = []

    def _convert(self, name: str) -> tf.Tensor:
        array = self._arrays[name]
        return tf.constant(array, tf.string if array.dtype == object else None)

    def tensors(self, *names: str) -> dict[str, tf.Tensor]:
        """Those of the given names, or else all."""
        wanted = names or self._arrays
        if not tf.executing_eagerly():
            return {name: self._convert(name) for name in wanted}
        if self._eager is None:
            with tf.device("CPU:0"):
                self._eager = {name: self._convert(name) for name in self._arrays}
        return {name: self._eager[name] for name in wanted}

    def keeper(self) -> list[tf.Tensor]:
        """The input that owns what an eager call derives; see cc/tf/derived_data.h."""
        if not tf.executing_eagerly():
            return []
        if not self._keeper:
            with tf.device("CPU:0"):
                self._keeper = [ops.tf_ctc_keeper()]
        return self._keeper
