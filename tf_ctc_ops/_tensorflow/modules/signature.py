"""The signature with which a saved `Decoder` is served."""

from typing import Any

import tensorflow as tf


def serving_default(decoder: Any) -> Any:
    """Signatures return only dense tensors, so the words and their times are padded."""
    specs = [
        tf.TensorSpec([None, None, len(decoder.vocabulary)], name="logits"),
        tf.TensorSpec([None], tf.int32, name="lengths"),
    ]

    @tf.function(input_signature=specs, autograph=False)
    def serve(logits: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
        out = decoder(logits, lengths)
        return {
            **{
                name: getattr(out, name)
                for name in ("text", "score", "acoustic_score", "lm_score", "confidence")
            },
            "words": out.words.to_tensor(""),
            "word_start": out.word_start.to_tensor(-1),
            "word_end": out.word_end.to_tensor(-1),
            "word_confidence": out.word_confidence.to_tensor(0),
        }

    return serve
