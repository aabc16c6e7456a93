"""Repairs text that byte tokens have left with partial characters, in stock ops."""

import tensorflow as tf

from tf_ctc_ops._tensorflow import checks


def with_valid_utf8(texts: tf.Tensor) -> tf.Tensor:
    """Puts U+FFFD in the place of each stray byte, as SentencePiece does."""
    flat = tf.reshape(texts, [-1])
    # TensorFlow replaces a run of stray bytes as one, so each replacement is repeated.
    codes, starts = tf.strings.unicode_decode_with_offsets(flat, "UTF-8", replacement_char=0)
    ends = tf.concat([starts, tf.cast(tf.strings.length(flat), tf.int64)[:, None]], 1)[:, 1:]
    sizes = ends.values - starts.values
    first_bytes = tf.strings.substr(
        tf.gather(flat, codes.value_rowids()), starts.values, tf.ones_like(sizes)
    )
    stray = tf.equal(codes.values, 0) & tf.not_equal(first_bytes, "\0")
    repeats = tf.where(stray, sizes, 1)
    valid = tf.RaggedTensor.from_value_rowids(
        tf.repeat(tf.where(stray, 0xFFFD, codes.values), repeats),
        tf.repeat(codes.value_rowids(), repeats),
        codes.nrows(),
    )
    encoded = tf.reshape(tf.strings.unicode_encode(valid, "UTF-8"), tf.shape(texts))
    return checks.with_shape(encoded, texts.shape)
