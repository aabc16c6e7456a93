"""Aligns texts as people write them with recordings that may differ from them."""

import ctypes
import struct
from collections.abc import Iterable
from typing import Any

from tf_ctc_ops._base import arguments, arrays, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import HasDerived, derived
from tf_ctc_ops.numpy import _results
from tf_ctc_ops.numpy._aligner import romanisation
from tf_ctc_ops.numpy._decoder.search import INPUT_KINDS
from tf_ctc_ops.numpy._subtitles.sources import as_alignable
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

_TEXT = struct.Struct("@PNqPN")  # This is tf_ctc_text.
_WORK_PER_FRAME = 4000
_WORK_PER_SEARCHED_FRAME = 100


class Aligner(HasDerived):
    """Finds where the words and sentences of a text are spoken, in a recording of any length.

    The text needs no clean-up. It may hold passages that nobody read, and lack some of the speech.

    >>> import numpy as np
    >>> aligner = Aligner(Vocabulary("abc ", add_blank=True))
    >>> out = aligner(9 * np.eye(5)[[0, 1, 2, 4, 3, 1, 2]], "Ab, bac. Cáb!")
    >>> [word[:3] for word in out.words]
    [('Ab,', 1, 3), ('bac.', None, None), ('Cáb!', 4, 7)]

    Args:
        vocabulary: the model's classes.
        input_kind, name: as for `Decoder`.
    """

    _Vocabulary: type[Vocabulary] = Vocabulary

    def __init__(
        self, vocabulary: Vocabulary, *, input_kind: str = "auto", name: str | None = None
    ) -> None:
        arguments.check_choice("input_kind", input_kind, INPUT_KINDS)
        self._vocabulary, self._input_kind = self._Vocabulary._of(vocabulary), input_kind

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @derived
    def _handle(self) -> native.Handle:
        kind = INPUT_KINDS.index(self._input_kind)
        return native.library().TfCtcPrivateNewAligner(
            native.pack(self._vocabulary._spoken_spellings()),
            native.pack(self._vocabulary._spellings()),
            kind,
        )

    def _romanised(self, texts: Iterable[bytes]) -> list[str]:
        text = b"\n\n".join(texts)
        found = native.library().TfCtcPrivateForeignWords(self._handle(), text)
        words = [word.decode() for word in native.unpack(found)]
        return romanisation.pairs_for(words, self._vocabulary._spoken_spellings()) if words else []

    def __call__(self, logits: Any, texts: Any, lengths: Any = None) -> Any:
        """Gives an `AlignedTranscript` for `[T, C]` logits and a text, and a list for a batch.

        Args:
            logits, lengths: as in a call of `Decoder`.
            texts: a text, or for a batch a list of them. A text is a string, or a list of strings
                if it is already cut into sentences.
        """
        rows, is_batch = arrays.as_rows("logits", logits, lengths)
        texts = arguments.as_plain(texts)
        if is_batch and isinstance(texts, (str, bytes)):
            raise TypeError("a batch of logits needs a list of texts, with one for each row")
        texts = list(map(arguments.as_plain, texts)) if is_batch else [texts]
        if len(texts) != len(rows):
            raise ValueError(
                f"texts has batch size {len(texts)}, but the logits have batch size {len(rows)}"
            )
        are_cut = [not isinstance(text, (str, bytes)) for text in texts]
        given = [
            arguments.as_strings("texts", text if is_cut else [text])
            for text, is_cut in zip(texts, are_cut, strict=True)
        ]
        read = [
            x if is_cut else [as_alignable(*x)] for x, is_cut in zip(given, are_cut, strict=True)
        ]
        parts = [native.c_strings("texts", x) for x in read]
        pairs = [native.c_strings("texts", self._romanised(x)) for x in parts]
        packed = b"".join(
            _TEXT.pack(ctypes.addressof(x), len(x), is_cut, ctypes.addressof(y), len(y))
            for x, is_cut, y in zip(parts, are_cut, pairs, strict=True)
        )
        work = sum(row.size + _WORK_PER_FRAME * len(row) for row in rows)
        align = native.library().tf_ctc_align_batch
        result = native.call_stoppably(
            work, align, self._handle(), arrays.Frames(rows), packed, len(rows)
        )
        found = _results.read_alignments(result, len(rows), self._vocabulary.tokens)
        for out, before, after in zip(found, given, read, strict=True):
            out._source = None if before == after else before[0]
        return found if is_batch else found[0]

    def _rows(self, logits: Any, lengths: Any) -> tuple[list[Array], bool]:
        return arrays.as_rows("logits", logits, lengths)

    def find(
        self, logits: Any, phrases: Any, lengths: Any = None, *, min_confidence: float = 0.5
    ) -> Any:
        """Finds every place where a word or phrase occurs, even where a decoder would misread it.

        >>> import numpy as np
        >>> aligner = Aligner(Vocabulary("abc ", add_blank=True))
        >>> hits = aligner.find(20 * np.eye(5)[[3, 1, 2, 4, 3, 1, 2, 1]], ["Cab"])
        >>> [hit[:3] for hit in hits]
        [('Cab', 0, 3)]

        Args:
            logits, lengths: as in a call of `Decoder`.
            phrases: a string, or a list of them. They match whole words in any letter case.
            min_confidence: the least probability with which a phrase must be there.

        Returns:
            A list of `Span`s in time order, each with its phrase as the text. A batch gives a list
            for each row.
        """
        rows, is_batch = self._rows(logits, lengths)
        is_one = isinstance(phrases := arguments.as_plain(phrases), (str, bytes))
        listed = list(
            dict.fromkeys(arguments.as_strings("phrases", [phrases] if is_one else phrases))
        )
        self._vocabulary._alphabet().check_spelled("phrases", listed)
        result = native.call_stoppably(
            sum(row.size + (_WORK_PER_SEARCHED_FRAME + len(listed)) * len(row) for row in rows),
            native.library().tf_ctc_find_batch,
            self._handle(),
            arrays.Frames(rows),
            len(rows),
            native.c_strings("phrases", listed),
            len(listed),
            arguments.as_float("min_confidence", min_confidence),
        )
        found = _results.read_hits(result, len(rows), listed)
        return found if is_batch else found[0]
