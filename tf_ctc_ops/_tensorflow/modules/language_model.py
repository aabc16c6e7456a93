"""A language model whose tables are a variable."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops import numpy as plain
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import derived
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.constants import Constants
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.modules import tables
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.numpy._model.tables import OpenedModel


class LanguageModel(plain.LanguageModel, tf.Module):
    """An n-gram model for a `Decoder`. Make one with `from_file` or `from_text`."""

    _in_tensorflow = True
    _allocate = staticmethod(tables.allocate)

    def _keep(self, given: Any) -> None:
        tf.Module.__init__(self, name="language_model")
        self._tables = tables.variable_of(given, "tables")

    def _array(self) -> Array:
        return tables.array_of(self._tables)

    def _opened(self) -> OpenedModel:
        """A checkpoint may have given the variable other tables since they were last opened."""
        if not np.may_share_memory(super()._opened().tables, self._array()):
            self.__dict__.pop("_derived", None)
        return super()._opened()

    @derived
    def _scoring(self) -> tuple[Vocabulary | None, Constants]:
        if not (token_words := self._token_words()):
            return None, Constants({})
        words = Constants({"words": np.array(token_words.words, object)})
        return Vocabulary._of(token_words.vocabulary), words

    @checks.entry_point
    def score(self, texts: TensorLike) -> tf.Tensor:
        """The natural log-probability of each string in a tensor, from `<s>` to `</s>`."""
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        letter_case, (vocabulary, constants) = self._opened().letter_case, self._scoring()
        if vocabulary is not None:
            ids = tf.RaggedTensor.from_row_splits(
                *vocabulary._encode(texts, fits=True), validate=False
            )
            words = tf.strings.reduce_join(
                tf.gather(constants.tensors()["words"], ids), -1, separator=" "
            )
            texts = checks.with_shape(tf.reshape(words, tf.shape(texts)), texts.shape)
        return ops.tf_ctc_score_text(texts, self._tables, constants.keeper(), fold_to=letter_case)


tf.no_gradient("TfCtcScoreText")
