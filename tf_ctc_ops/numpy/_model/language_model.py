"""A backoff n-gram model, held as one tensor."""

from collections.abc import Iterable, Sequence

import tensorflow as tf

from tf_ctc_ops._base.files import FilePath
from tf_ctc_ops._modules import tables
from tf_ctc_ops._tf import checks
from tf_ctc_ops._tf.checks import TensorLike
from tf_ctc_ops._tf.library import ops
from tf_ctc_ops.numpy._model import estimation, model_files
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary


class LanguageModel(tf.Module):
    """An n-gram model of order 1 to 10, for a `Decoder`. Make one with `from_file` or `from_text`.

    >>> model = LanguageModel.from_text(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> bool(model.score("the cat ran") > model.score("cat the ran"))
    True
    """

    def __init__(self, *, _tables: TensorLike | None = None) -> None:
        if _tables is None:
            raise TypeError("make a LanguageModel with LanguageModel.from_file or from_text")
        super().__init__(name="language_model")
        self._tables = tables.variable_of(_tables, "tables")

    @classmethod
    def from_file(cls, path: FilePath, *, progress: bool | None = None) -> "LanguageModel":
        """Reads an ARPA file, a KenLM binary, or a file that `save` has written.

        Args:
            path: the file, which may be packed with gzip, bzip2 or xz. It is not needed afterwards.
            progress: whether to show a progress bar. By default, one appears after a second.

        Raises:
            ValueError: naming the file, the line if it has lines, and what is wrong.
        """
        return cls(_tables=model_files.read_tables(path, progress))

    @classmethod
    def from_arpa(cls, path: FilePath, *, progress: bool | None = None) -> "LanguageModel":
        """Another name for `from_file`."""
        return cls.from_file(path, progress=progress)

    @classmethod
    def from_text(
        cls,
        source: FilePath | Iterable[str | bytes],
        order: int = 3,
        *,
        unit: str = "word",
        vocabulary: Vocabulary | None = None,
        prune: Sequence[int] | None = None,
        progress: bool | None = None,
    ) -> "LanguageModel":
        """Estimates a model by interpolated modified Kneser-Ney smoothing, as KenLM's lmplz does.

        Args:
            source: a file with a sentence on each line, or an iterable of sentences. It is read
                once, and not kept in memory.
            order: the length of the longest n-grams.
            unit: `"word"`, split at white space; `"character"`; or `"token"`.
            vocabulary: for `unit="token"`, what cuts the text into tokens. The text is first folded
                to its letter case, if it has only one.
            prune: drops n-grams that occur at most this often, order by order, as in `[0, 1, 1]`.
                The last count holds for any higher orders.
            progress: as for `from_file`.
        """
        return cls(
            _tables=estimation.estimate_tables(source, order, unit, vocabulary, prune, progress)
        )

    def save(self, path: FilePath) -> None:
        """Writes the tables as they are, which is the file that `from_file` reads fastest."""
        model_files.write_tables(tables.value_of(self._tables), path)

    def to_arpa(self, path: FilePath, *, progress: bool | None = None) -> None:
        """Writes an ARPA file, which is packed if `path` ends in `.gz`, `.bz2` or `.xz`.

        Raises:
            ValueError: for a model from a KenLM probing binary, which holds only hashes.
        """
        model_files.write_arpa(tables.value_of(self._tables), path, progress)

    def _describe(self) -> tables.Description:
        return tables.describe(tables.value_of(self._tables))

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order, from 1."""
        return list(self._describe().counts)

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

        A model from `from_text` cuts the sentences into its own unit, and any other splits them at
        white space. If the model's words are all of one letter case, the text is folded to it.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        description = self._describe()
        if description.token_words is not None:
            texts = checks.with_shape(description.token_words.spell_out(texts), texts.shape)
        return ops.tf_ctc_score_text(texts, self._tables, fold_to=description.letter_case)
