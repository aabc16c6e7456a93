"""How a model of tokens writes each token as one of its words."""

import numpy as np
import tensorflow as tf

from tf_ctc_ops._tf.constants import Constants
from tf_ctc_ops.numpy._vocabulary import conventions
from tf_ctc_ops.numpy._vocabulary.alphabet import Alphabet
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

SPACE_WORD = "<space>"


def word_for(token: str) -> str:
    """A model's words are split at white space, so a token cannot be or hold any."""
    if conventions.is_unknown(token):
        return "<unk>"
    return SPACE_WORD if token == " " else b"_".join(token.encode().split(b" ")).decode()


class TokenWords:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._alphabet = vocabulary, Alphabet(vocabulary)
        self._words = Constants({"words": np.array(list(map(word_for, vocabulary.tokens)), object)})

    def spell_out(self, texts: tf.Tensor) -> tf.Tensor:
        """Writes each text as its tokens, in their letter case and with spaces between them."""
        ids = self._vocabulary.encode(self._alphabet.fold_tensor(tf.reshape(texts, [-1])))
        words = tf.gather(self._words.tensors()["words"], ids)
        return tf.reshape(tf.strings.reduce_join(words, -1, separator=" "), tf.shape(texts))
