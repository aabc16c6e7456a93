"""Text to classes and back, inside graphs."""

import re
from typing import Any

import numpy as np
import tensorflow as tf

from tf_ctc_ops import numpy as plain
from tf_ctc_ops._base.derived import derived
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.constants import Constants
from tf_ctc_ops._tensorflow.library import ops
from tf_ctc_ops._tensorflow.modules.valid_utf8 import with_valid_utf8
from tf_ctc_ops.numpy._vocabulary.rules import CLEAN_UP


class Vocabulary(plain.Vocabulary):
    """The tokens of a model's classes. `tf_ctc_ops.numpy.Vocabulary` describes the arguments.

    >>> vocabulary = Vocabulary("abc ", add_blank=True)
    >>> vocabulary.encode(["a cab", "b"]).to_list()
    [[1, 4, 3, 1, 2], [2]]
    >>> vocabulary.decode([[1, 4, 2, -1]]).numpy().tolist()
    [b'a b']
    """

    _in_tensorflow = True

    @derived
    def _encoding_tables(self) -> Constants:
        return Constants(self._encoder().arrays)

    @derived
    def _decoding_table(self) -> Constants:
        return Constants({"spellings": np.array(self._spellings(), object)})

    @derived
    def _has_partial_characters(self) -> bool:
        return any(x != x.decode(errors="ignore").encode() for x in self._spellings())

    def _encode(self, texts: tf.Tensor, fits: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """Gives all the texts' classes end to end, and their row splits."""
        encoder, tables = self._encoder(), self._encoding_tables()
        op = ops.tf_ctc_encode_subwords if encoder.has_scores else ops.tf_ctc_encode_text
        options = {"keeper": tables.keeper(), "folding": encoder.folding(fits), **encoder.options}
        inputs = tables.tensors()
        inputs["steps"] = [inputs["steps"]]
        return op(texts, **inputs, needs_known_text=not fits, **options)

    @checks.entry_point
    def encode(self, texts: TensorLike) -> tf.RaggedTensor | tf.Tensor:
        """Gives ragged int32 `[B, None]` for `[B]` UTF-8 strings, and a vector for one string.

        Raises:
            tf.errors.InvalidArgumentError: naming a character that no token spells.
        """
        texts = tf.convert_to_tensor(texts, dtype_hint=tf.string)
        checks.check_dtype("texts", texts, [tf.string])
        if texts.shape.rank == 0:
            return self._encode(texts)[0]
        checks.check_rank("texts", texts, 1)
        return tf.RaggedTensor.from_row_splits(*self._encode(texts), validate=False)

    @checks.entry_point
    def decode(self, ids: Any) -> tf.Tensor:
        """Joins the last axis of ragged, sparse or padded ids into UTF-8 strings, in stock ops."""
        if isinstance(ids, tf.SparseTensor):
            checks.check_rank("sparse ids", ids, 2)
            ids = tf.RaggedTensor.from_value_rowids(
                ids.values, ids.indices[:, 0], ids.dense_shape[0]
            )
        elif isinstance(ids, (list, tuple)) and not any(map(tf.is_tensor, tf.nest.flatten(ids))):
            ids = tf.ragged.constant(ids, tf.int64)
        elif not isinstance(ids, tf.RaggedTensor):
            ids = tf.convert_to_tensor(ids)
        checks.check_dtype("ids", ids, checks.INDEX_TYPES)

        def spell(flat: tf.Tensor) -> tf.Tensor:
            blank = tf.cast(self.blank_index, flat.dtype)
            spellings = self._decoding_table().tensors()["spellings"]
            return tf.gather(spellings, tf.where(flat < 0, blank, flat))

        text = tf.strings.reduce_join(tf.ragged.map_flat_values(spell, ids), axis=-1)
        if self._has_partial_characters():
            text = tf.ragged.map_flat_values(with_valid_utf8, text)
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, " +", " "), "^ | $", "")
        for spaced in CLEAN_UP if self._rules.cleans_up else ():
            text = tf.strings.regex_replace(text, re.escape(spaced), spaced.strip())
        return text
