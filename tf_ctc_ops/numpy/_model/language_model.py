"""A backoff n-gram model, held as one array."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from tf_ctc_ops._base import arguments, files, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import HasDerived, derived
from tf_ctc_ops._base.files import FilePath
from tf_ctc_ops.numpy._model import estimation, mixing, model_files, tables
from tf_ctc_ops.numpy._model.token_words import TokenWords
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

_Self = TypeVar("_Self", bound="LanguageModel")


class LanguageModel(HasDerived):
    """An n-gram model of order 1 to 10, for a `Decoder`. Make one with `from_file` or `from_text`.

    >>> model = LanguageModel.from_text(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> bool(model.score("the cat ran") > model.score("cat the ran"))
    True
    """

    _in_tensorflow = False
    _allocate: tables.Allocate = staticmethod(tables.allocate_array)

    def __init__(self, *, _tables: Any = None) -> None:
        if _tables is None:
            raise TypeError("make a LanguageModel with LanguageModel.from_file or from_text")
        self._keep(_tables)

    def _keep(self, given: Any) -> None:
        self._tables = given

    def _array(self) -> Array:
        return self._tables

    @derived
    def _opened(self) -> tables.OpenedModel:
        return tables.OpenedModel(self._array())

    @classmethod
    def _of(cls: type[_Self], other: Any) -> _Self:
        """Takes a model of either side."""
        if not isinstance(other, LanguageModel):
            raise TypeError(
                f"language_model must be a LanguageModel, not {type(other).__name__}; "
                "see LanguageModel.from_file and from_text"
            )
        if isinstance(other, cls) and other._in_tensorflow == cls._in_tensorflow:
            return other
        return cls(_tables=other._array())

    @classmethod
    def from_file(cls: type[_Self], path: FilePath, *, progress: bool | None = None) -> _Self:
        """Reads an ARPA file, a KenLM binary, or a file that `save` has written.

        Args:
            path: the file, which may be packed with gzip, bzip2 or xz.
            progress: whether to show a progress bar. By default, one appears after a second.

        Raises:
            ValueError: naming the file, the line if it has lines, and what is wrong.
        """
        with files.naming(os.fspath(path)):
            model = cls(_tables=model_files.read_tables(path, progress, cls._allocate))
            model._opened()
        return model

    @classmethod
    def from_text(
        cls: type[_Self],
        source: FilePath | Iterable[str | bytes],
        order: int = 3,
        *,
        unit: str = "word",
        vocabulary: Vocabulary | None = None,
        prune: Sequence[int] | None = None,
        progress: bool | None = None,
    ) -> _Self:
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
            _tables=estimation.estimate_tables(
                source, order, unit, vocabulary, prune, progress, cls._allocate
            )
        )

    @classmethod
    def mix(
        cls: type[_Self],
        models: Iterable["LanguageModel"],
        weights: Sequence[float] | None = None,
        *,
        text: FilePath | Iterable[str | bytes] | None = None,
    ) -> _Self:
        """Interpolates models of one unit, such as a general one and one of your own text.

        Args:
            models: they may differ in order and in letter case.
            weights: each model's share, on any scale. They are equal by default.
            text: sentences, as for `from_text`, to which the weights are fitted instead. None of
                the models should have been made from them.

        Raises:
            ValueError: for a model from a KenLM probing binary, which holds only hashes.
        """
        opened = [LanguageModel._of(model)._opened() for model in models]
        return cls(_tables=mixing.mixed_tables(opened, weights, text, cls._allocate))

    def save(self, path: FilePath) -> None:
        """Writes the tables as they are, which is the file that `from_file` reads fastest."""
        files.write_file(path, files.chunks_of(self._array()))

    def to_arpa(self, path: FilePath, *, progress: bool | None = None) -> None:
        """Writes an ARPA file, which is packed if `path` ends in `.gz`, `.bz2` or `.xz`.

        Raises:
            ValueError: for a model from a KenLM probing binary, which holds only hashes.
        """
        model_files.write_arpa(self._opened(), path, progress)

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order, from 1."""
        return list(self._opened().counts)

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        """The size of the tables, in memory and when saved."""
        return 8 * int(self._tables.shape[0])

    @derived
    def _token_words(self) -> TokenWords | None:
        config = self._opened().vocabulary_config
        return config and TokenWords(Vocabulary.from_config(config))

    def score(self, texts: Any) -> Any:
        """The natural log-probability of a sentence, or of each in a list, from `<s>` to `</s>`.

        A model from `from_text` cuts the sentences into its own unit, and any other splits them at
        white space. If the model's words are all of one letter case, the text is folded to it.
        """
        is_one = isinstance(texts := arguments.as_plain(texts), (str, bytes))
        sentences = arguments.as_strings("texts", [texts] if is_one else texts)
        if token_words := self._token_words():
            sentences = token_words.spell_out(sentences)
        model, scores = self._opened(), np.empty(len(sentences), np.float32)
        native.library().TfCtcPrivateScoreTexts(
            model.handle,
            native.pack(map(str.encode, sentences)),
            tables.LETTER_CASES.index(model.letter_case),
            scores.ctypes.data,
        )
        return float(scores[0]) if is_one else scores
