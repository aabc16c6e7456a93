"""The decoding of `CTCDecoder` that runs a `Decoder`'s search, with its tables as weights."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops import _migrations
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.modules import tables
from tf_ctc_ops._tensorflow.modules.frames import Frames
from tf_ctc_ops._tensorflow.modules.language_model import LanguageModel
from tf_ctc_ops._tensorflow.modules.search_op import SearchOp
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops.keras import _common, _stored_tables
from tf_ctc_ops.numpy._decoder import search, settings
from tf_ctc_ops.numpy._decoder.search import Search

# A configuration has these fields of a search under "stored_tables", since they are no arguments.
_DECIDED = ("version", "fit", "pronounces", "follows_lexicon")
_TABLES = ("language_model", "lexicon")


class TextDecoding:
    """
    Attributes:
        weights: the layer's weights for the language model and the lexicon. Each may be None.
    """

    def __init__(
        self,
        layer: _common.Layer,
        vocabulary: Vocabulary,
        decided: Search,
        model: Any = None,
        lexicon: Any = None,
        stored: dict[str, Any] | None = None,
    ) -> None:
        """`stored` is from a configuration, and has the sizes of the tables in its file."""
        self._search, self._op = decided, SearchOp(vocabulary, decided)
        model_tables = None if model is None else tables.value_of(LanguageModel._of(model)._tables)
        self.weights = tuple(
            _stored_tables.add_weight(layer, name, value, stored[name] if stored else 0)
            for name, value in zip(_TABLES, (model_tables, lexicon), strict=True)
        )
        # In the models of release 0.3.0, a vector of patterns is what `row_patterns` is today.
        self._has_row_patterns = not stored or stored.get("has_row_patterns", False)

    @classmethod
    def from_options(
        cls,
        layer: _common.Layer,
        vocabulary: Vocabulary,
        stored: dict[str, Any] | None,
        language_model: Any,
        **options: Any,
    ) -> "TextDecoding":
        """The options are `Decoder`'s."""
        if stored:
            weights = {name: options[name] for name in settings.WEIGHTS}
            config = _migrations.search_config(options | stored | {"weights": weights}, vocabulary)
            return cls(layer, vocabulary, Search.from_config(config), stored=stored)
        model = None if language_model is None else LanguageModel._of(language_model)
        decided, lexicon = search.decide(vocabulary, model, checks.beam_options, **options)
        return cls(layer, vocabulary, decided, model, lexicon)

    def __call__(self, logits: tf.Tensor, lengths: tf.Tensor, **given: Any) -> dict[str, tf.Tensor]:
        """The results have an axis for the paths."""
        pattern = given["pattern"]
        if not self._has_row_patterns and tf.is_tensor(pattern) and pattern.shape.rank == 1:
            given |= {"pattern": None, "row_patterns": pattern}
        model, lexicon = (None if x is None else x.value for x in self.weights)
        found = self._op.decode((model, lexicon), Frames(logits, [lengths]), **given)
        rows = tf.RaggedTensor.from_row_splits(
            found["tokens"], found["token_splits"], validate=False
        )
        batch, frames, paths = tf.shape(logits)[0], tf.shape(logits)[1], self._search.top_paths
        tokens = rows.to_tensor(-1, shape=[batch * paths, frames])
        return {
            "tokens": tf.reshape(tokens, [batch, paths, frames]),
            "length": tf.reshape(tf.cast(rows.row_lengths(), tf.int32), [batch, paths]),
            "score": tf.cast(found["score"], checks.accumulator_type(logits.dtype)),
            "text": found["text"],
            "confidence": found["confidence"],
        }

    def config(self) -> dict[str, Any]:
        config = self._search.config()
        stored = {name: config.pop(name) for name in _DECIDED}
        for name, weight in zip(_TABLES, self.weights, strict=True):
            stored[name] = 0 if weight is None else weight.shape[0]
        stored["has_row_patterns"] = self._has_row_patterns
        return {**config.pop("weights"), **config, "stored_tables": stored}
