"""Keeps the tables of a language model or a lexicon in a variable, and reads them back."""

import collections
import contextlib
import ctypes
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import tensorflow as tf

from tf_ctc_ops._tf import tf_internals
from tf_ctc_ops._tf.library import ops
from tf_ctc_ops.numpy._model import native_job
from tf_ctc_ops.numpy._model.native_job import memory_of, view_of
from tf_ctc_ops.numpy._model.token_words import TokenWords
from tf_ctc_ops.numpy._vocabulary.alphabet import case_of
from tf_ctc_ops.numpy._vocabulary.conventions import is_special
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

# In the order of ModelUnit in cc/ngram/ngram_model.h, after its kUnknown.
UNITS = ("word", "character", "token")
_CHECKSUM_WORD = 2
_MOST_DESCRIPTIONS = 16


@contextlib.contextmanager
def storing() -> Iterator[None]:
    """The scope in which to make variables for tables. A constant would have to fit in 2 GB.

    A distribution strategy would mirror them to GPUs, from where each call would copy them back.
    """
    with (
        tf.init_scope(),
        tf.device("CPU:0"),
        tf.variable_creator_scope(tf_internals.plain_variable),
    ):
        yield


def value_of(variable: tf.Variable) -> tf.Tensor:
    """The tables as an eager tensor, even while tracing. A `tf.Graph` has only the initial ones."""
    with tf.init_scope():
        if tf.executing_eagerly():
            return variable.value()
    initial = tf.get_static_value(variable.initial_value)
    with tf_internals.eager_mode():
        return tf.constant(initial)


def variable_of(tables: Any, name: str) -> tf.Variable:
    """The variable shares the buffer of an eager tensor."""
    with storing():
        return tf.Variable(tables if tf.executing_eagerly() else view_of(tables), name=name)


def checksum_of(tables: tf.Tensor) -> int:
    return int(view_of(tables)[_CHECKSUM_WORD])


class Description(NamedTuple):
    counts: tuple[int, ...]  # The number of n-grams of each order.
    common_words: dict[str, float]  # The likeliest words, with their log-probabilities.
    letter_case: str  # Of those words: "upper", "lower", or "same" for both or neither.
    unit: str | None  # Only a model that we have estimated records it.
    token_words: TokenWords | None  # For the unit "token".


_descriptions: collections.OrderedDict[int, Description] = collections.OrderedDict()


def describe(tables: tf.Tensor) -> Description:
    """The latest results are kept by checksum, since each takes a pass over all the words."""
    if known := _descriptions.get(checksum_of(tables)):
        return known
    with tf_internals.eager_mode():
        counts, words, log_probs = (x.numpy() for x in ops.tf_ctc_describe_language_model(tables))
    common_words = dict(zip(map(bytes.decode, words), log_probs.tolist(), strict=True))
    unit = ctypes.c_uint32()
    with native_job.job("the language model") as job:
        job.call("GetOrigin", *memory_of(tables), ctypes.byref(unit))
        vocabulary = job.text
    description = _descriptions[checksum_of(tables)] = Description(
        tuple(counts.tolist()),
        common_words,
        case_of("".join(word for word in common_words if not is_special(word))),
        dict(enumerate(UNITS, 1)).get(unit.value),
        TokenWords(Vocabulary.from_config(json.loads(vocabulary))) if vocabulary else None,
    )
    if len(_descriptions) > _MOST_DESCRIPTIONS:
        _descriptions.popitem(last=False)
    return description
