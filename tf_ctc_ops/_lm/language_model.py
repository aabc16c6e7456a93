"""A backoff n-gram model, held as one tensor."""

import os

import tensorflow as tf

from tf_ctc_ops._base import checks
from tf_ctc_ops._base.checks import TensorLike
from tf_ctc_ops._base.library import ops
from tf_ctc_ops._lm import arpa, tables


class LanguageModel(tf.Module):
    """An n-gram model of order 1 to 10, for a `Decoder`. Make one with `from_arpa`."""

    def __init__(self, *, _tables: TensorLike | None = None) -> None:
        if _tables is None:
            raise TypeError("make a LanguageModel with LanguageModel.from_arpa(path)")
        super().__init__(name="language_model")
        with tables.storing():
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

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order, from 1."""
        return tables.describe(tables.value_of(self._tables)).counts

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        """The size of the tables, in memory and when saved."""
        return 8 * int(self._tables.shape[0])

    @checks.entry_point
    def score(self, texts: TensorLike) -> tf.Tensor:
        """The natural log-probability of each sentence, with its start and end marks.

        Words are split at white space, and must be in the model's own letter case.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        return ops.tf_ctc_score_text(texts, self._tables)
