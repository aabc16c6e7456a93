"""A backoff n-gram model, held as one tensor."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import resource_variable_ops

from tf_ctc_ops._base import checks
from tf_ctc_ops._base.checks import TensorLike
from tf_ctc_ops._base.library import ops
from tf_ctc_ops._lm import arpa


@contextlib.contextmanager
def storing() -> Iterator[None]:
    """The scope for variables that hold tables. A constant would have to fit a graph's 2 GB."""

    # A distribution strategy would mirror them to GPUs, from where each call would copy them back.
    def unmirrored(_: object, **options: Any) -> tf.Variable:
        return resource_variable_ops.ResourceVariable(
            options["initial_value"], trainable=False, name=options["name"]
        )

    with tf.init_scope(), tf.device("CPU:0"), tf.variable_creator_scope(unmirrored):
        yield


class LanguageModel(tf.Module):
    """An n-gram model of order 1 to 10, for a `Decoder`. Make one with `from_arpa`."""

    def __init__(self, *, _tables: TensorLike | None = None) -> None:
        if _tables is None:
            raise TypeError("make a LanguageModel with LanguageModel.from_arpa(path)")
        super().__init__(name="language_model")
        with storing():
            self._tables = tf.Variable(_tables, name="tables")

    @classmethod
    def from_arpa(
        cls, path: str | os.PathLike[str], *, progress: bool | None = None
    ) -> "LanguageModel":
        """Reads an ARPA file: plain, or packed with gzip, bzip2 or xz.

        Args:
            path: the file, which is not needed afterwards.
            progress: whether to show a progress bar. By default, one appears after a second.

        Raises:
            ValueError: naming the line and what is wrong with it.
        """
        return cls(_tables=arpa.read_tables(os.fspath(path), progress))

    def _describe(self) -> tuple[list[int], dict[str, float]]:
        """The counts, and the likeliest words with their log-probabilities."""
        with tf.init_scope():
            counts, words, log_probs = ops.tf_ctc_describe_language_model(self._tables)
        texts = (word.decode(errors="replace") for word in words.numpy())
        return counts.numpy().tolist(), dict(zip(texts, log_probs.numpy().tolist(), strict=True))

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order, from 1."""
        return self._describe()[0]

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        """The size of the tables, in memory and when saved."""
        return 8 * self._tables.shape[0]

    @checks.entry_point
    def score(self, texts: TensorLike) -> tf.Tensor:
        """The natural log-probability of each sentence, with its start and end marks.

        Words are split at white space, and must be in the model's own letter case.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        return ops.tf_ctc_score_text(texts, self._tables)
