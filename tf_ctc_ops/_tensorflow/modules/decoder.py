"""`Decoder` as a TensorFlow module."""

from typing import Any

import tensorflow as tf

from tf_ctc_ops import numpy as plain
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import derived
from tf_ctc_ops._tensorflow import checks
from tf_ctc_ops._tensorflow.checks import TensorLike
from tf_ctc_ops._tensorflow.modules import frames, search_op, signature, tables, transcripts
from tf_ctc_ops._tensorflow.modules.language_model import LanguageModel
from tf_ctc_ops._tensorflow.modules.search_op import SearchOp, State
from tf_ctc_ops._tensorflow.modules.transcripts import Transcripts
from tf_ctc_ops._tensorflow.modules.vocabulary import Vocabulary
from tf_ctc_ops._tensorflow.saved_methods import SavesMethods, traced
from tf_ctc_ops.numpy._decoder.settings import Engine


class Decoder(plain.Decoder, SavesMethods):
    """A beam search that returns text. `tf_ctc_ops.numpy.Decoder` describes the arguments.

    >>> decoder = Decoder(Vocabulary("ab ", add_blank=True))
    >>> out = decoder(9 * tf.one_hot([[1, 1, 2, 3, 0, 1]], 4))
    >>> out.text.numpy().tolist(), out.word_start.to_list(), out.word_end.to_list()
    ([[b'ab a']], [[[0, 5]]], [[[3, 6]]])

    The settings of a call may be tensors. Hotwords of rank 2, ragged or not, give each row its own.
    """

    _Vocabulary = Vocabulary
    _LanguageModel = LanguageModel
    _check_beam = staticmethod(checks.beam_options)

    def _keep(self, model: Any, lexicon: Any, name: str | None = None) -> None:
        tf.Module.__init__(self, name=name)
        # Checkpoints know the tables by these two names.
        self._language_model = model
        self._lexicon = None if lexicon is None else tables.variable_of(lexicon, "lexicon")

    def _lexicon_array(self) -> Array:
        return super()._lexicon_array() if self._lexicon is None else tables.array_of(self._lexicon)

    def _engine(self) -> Engine:
        """It is not kept, since a checkpoint may give the variables other tables."""
        return self._new_engine()

    def _rows(self, logits: Any, lengths: Any) -> list[Array]:
        return super()._rows(frames.without_ragged(logits, lengths, self._vocabulary), lengths)

    @derived
    def _op(self) -> SearchOp:
        return SearchOp(self._vocabulary, self._search)

    @property
    def state_spec(self) -> dict[str, tf.TensorSpec]:
        """The types of a stream's state, for an `input_signature`."""
        return {
            name: tf.TensorSpec.from_spec(spec, name) for name, spec in search_op.STATE_SPEC.items()
        }

    def _variables(self) -> tuple[Any, Any]:
        return self._language_model and self._language_model._tables, self._lexicon

    @checks.entry_point
    def __call__(
        self, logits: TensorLike, lengths: TensorLike | None = None, **settings: Any
    ) -> Transcripts:
        """Decodes `[B, T, C]` logits, of which each row has `lengths` frames.

        The logits may also be a ragged tensor or a list of `[T, C]` arrays. Neither gets padded.
        """
        batch = frames.as_batch("logits", logits, lengths, self._vocabulary)
        outputs = self._op().decode(self._variables(), batch, **settings)
        return transcripts.from_outputs(outputs, self._search.top_paths)

    @checks.entry_point
    def start(self, batch_size: TensorLike, **settings: Any) -> State:
        """The state of new streams: a dict of plain tensors.

        Settings given here or to `step` hold from then on. Those given to `result` hold for that
        result alone.
        """
        state = self._op().start(batch_size, **settings)
        if tf.executing_eagerly():
            return state
        # The shapes change in a loop over chunks.
        return {
            name: tf.raw_ops.PlaceholderWithDefault(input=state[name], shape=spec.shape)
            for name, spec in search_op.STATE_SPEC.items()
        }

    @checks.entry_point
    def step(
        self, state: State, chunk: TensorLike, lengths: TensorLike | None = None, **settings: Any
    ) -> State:
        """The state after the chunk, which is like a call's logits. The old state stays valid."""
        state = self._op().with_settings(state, **settings)
        batch = frames.as_batch("chunk", chunk, lengths, self._vocabulary)
        return search_op.next_state(
            state, self._op().run(self._variables(), state, "step", False, batch)
        )

    @checks.entry_point
    def result(self, state: State, final: TensorLike = True, **settings: Any) -> Transcripts:
        """The streams' texts. With `final=False`, the last word and the sentence may go on."""
        state = self._op().with_settings(state, **settings)
        outputs = self._op().run(self._variables(), state, "read", final)
        return transcripts.from_outputs(outputs, self._search.top_paths)

    @checks.entry_point
    def commit(self, state: State, force: TensorLike = False) -> tuple[Transcripts, State]:
        """Takes out the whole words on which all hypotheses agree, so that a stream stays small.

        Args:
            state: the streams.
            force: one boolean, or `[B]`. Where it is true, the best hypothesis is taken out whole
                and the sentence ends.

        Returns:
            The words as `[B, 1]` transcripts, and a state that has forgotten them but keeps its
            language-model context and its clock.
        """
        state = search_op.checked_state(state)
        outputs = self._op().run(self._variables(), state, "commit", force)
        return transcripts.from_outputs(outputs, 1), search_op.next_state(state, outputs)

    @checks.entry_point
    def reset(self, state: State, rows: TensorLike) -> State:
        """Starts a new stream, at frame 0, in each row for which `[B]` `rows` is true.

        Hotwords and a pattern that were given to such a row alone give way to the decoder's own.
        """
        state = search_op.checked_state(state)
        rows = tf.convert_to_tensor(rows, dtype_hint=tf.bool)
        checks.check_dtype("rows", rows, [tf.bool])
        checks.check_rank("rows", rows, 1)
        batch = checks.static_size(tf.convert_to_tensor(state["beam"]), 0)
        if batch is not None and checks.static_size(rows, 0) not in (None, batch):
            raise ValueError(f"rows has {rows.shape[0]} booleans, but there are {batch} streams")
        return self._op().reset(state, rows)

    def _traced_methods(self) -> dict[str, Any]:
        """Lets a loaded SavedModel's decoder be called as this one is, on float32 logits."""
        logits = tf.TensorSpec([None, None, len(self.vocabulary)])
        lengths = [None, *(tf.TensorSpec([None], dtype) for dtype in checks.INDEX_TYPES)]
        state, strings = search_op.STATE_SPEC, tf.TensorSpec(None, tf.string)
        patterns = (None, None), (strings, None), (None, strings)
        methods = {
            "__call__": traced(
                lambda logits, lengths=None, pattern=None, row_patterns=None: Decoder.__call__(
                    self, logits, lengths, pattern=pattern, row_patterns=row_patterns
                ),
                *([logits, n, *x] for n in lengths for x in patterns),
            ),
            "_default_save_signature": signature.serving_default(self),
            "start": traced(
                lambda batch_size, pattern=None, row_patterns=None: self.start(
                    batch_size, pattern=pattern, row_patterns=row_patterns
                ),
                *([tf.TensorSpec([], tf.int32), *x] for x in patterns),
            ),
            "step": traced(
                lambda state, chunk, lengths=None: self.step(state, chunk, lengths),
                *([state, logits, n] for n in lengths),
            ),
            "result": traced(
                lambda state, final=True: self.result(state, final), [state, True], [state, False]
            ),
        }
        rows = tf.TensorSpec([None], tf.bool)
        forces = False, True, tf.TensorSpec([], tf.bool), rows
        methods["reset"] = traced(lambda state, rows: self.reset(state, rows), [state, rows])
        methods["commit"] = traced(
            lambda state, force=False: self.commit(state, force), *([state, x] for x in forces)
        )
        return methods
