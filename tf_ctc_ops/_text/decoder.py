"""From emissions to timed words, with a language model, a lexicon and hotwords."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import checks
from tf_ctc_ops._base.checks import TensorLike
from tf_ctc_ops._lm.language_model import LanguageModel
from tf_ctc_ops._lm.tables import storing
from tf_ctc_ops._text import signature, text_search, transcripts, tuning
from tf_ctc_ops._text.text_search import Hotwords, State, Threshold
from tf_ctc_ops._text.transcripts import Transcripts
from tf_ctc_ops._vocabulary.vocabulary import Vocabulary


class Decoder(tf.Module):
    """A beam search that returns text. It ranks by the sum, in nats, of

        acoustic_score + lm_weight * lm_score + word_bonus * words
        - unknown_penalty * unknown words + the boosts of the hotwords found

    >>> decoder = Decoder(Vocabulary("ab ", add_blank=True))
    >>> out = decoder(9 * tf.one_hot([[1, 1, 2, 3, 0, 1]], 4))
    >>> out.text.numpy().tolist(), out.word_start.to_list(), out.word_end.to_list()
    ([[b'ab a']], [[[0, 5]]], [[[3, 6]]])

    Args:
        vocabulary: the model's classes.
        beam_width: the prefixes kept after each frame.
        top_paths: N, the number of different texts returned.
        language_model: a `LanguageModel`. The tokens are folded to its letter case.
        lm_weight: what multiplies its natural log-probability.
        word_bonus: nats for each word. By default -2.5 with a model of words, and otherwise 0.
        unknown_penalty: nats off for each word that the language model lacks, on top of the
            probability of `<unk>`. Each letter from where the word starts like no known one costs a
            quarter more. The sign is ignored.
        lexicon: the only words that may be written: a list, or a file with one on each line.
        hotwords: a list of words or phrases, each boosted by 6 nats, or a dict of boosts.
        token_threshold: skips classes this many nats below the frame's best.
        beam_threshold: drops prefixes this many nats below the best. For both, None prunes
            nothing, and `"auto"` is 5 and 10, or None with a lexicon. For hotwords, both are wider
            by the largest boost.
        lm_unit: whether the language model's words are `"word"`s or single `"token"`s.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`.

    Calls take the three weights and `hotwords` too, also as tensors, in the place of those given
    here. A tensor of hotwords has its boosts in `hotword_boosts`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        beam_width: int = 16,
        top_paths: int = 1,
        language_model: LanguageModel | None = None,
        lm_weight: float = text_search.LM_WEIGHT,
        word_bonus: float | None = None,
        unknown_penalty: float = text_search.UNKNOWN_PENALTY,
        lexicon: Iterable[str] | os.PathLike[str] | str | None = None,
        hotwords: Hotwords | None = None,
        token_threshold: Threshold = "auto",
        beam_threshold: Threshold = "auto",
        lm_unit: str = "auto",
        input_kind: str = "logits",
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError(
                f"vocabulary must be a tf_ctc_ops.Vocabulary, not {type(vocabulary).__name__}"
            )
        tables = text_search.make_tables(vocabulary, language_model, lexicon)
        self._search = text_search.TextSearch(
            vocabulary,
            tables,
            lm_unit=lm_unit,
            beam_width=beam_width,
            top_paths=top_paths,
            lm_weight=lm_weight,
            word_bonus=word_bonus,
            unknown_penalty=unknown_penalty,
            hotwords=hotwords,
            token_threshold=token_threshold,
            beam_threshold=beam_threshold,
            input_kind=input_kind,
        )
        self._language_model = language_model
        self._lexicon = None
        if lexicon is not None:
            with storing():
                self._lexicon = tf.Variable(tables.lexicon.numpy(), name="lexicon")

    @property
    def vocabulary(self) -> Vocabulary:
        return self._search.vocabulary

    @property
    def state_spec(self) -> dict[str, tf.TensorSpec]:
        """The types of a stream's state, for an `input_signature`."""
        return {
            name: tf.TensorSpec.from_spec(spec, name)
            for name, spec in text_search.STATE_SPEC.items()
        }

    def _tables(self) -> text_search.Tables:
        model = self._language_model
        return text_search.Tables(None if model is None else model._tables, self._lexicon)

    @checks.entry_point
    def __call__(
        self,
        logits: TensorLike,
        lengths: TensorLike | None = None,
        *,
        lm_weight: TensorLike | None = None,
        word_bonus: TensorLike | None = None,
        unknown_penalty: TensorLike | None = None,
        hotwords: Hotwords | None = None,
        hotword_boosts: TensorLike | None = None,
    ) -> Transcripts:
        """Decodes `[B, T, C]` logits, of which each row has `lengths` frames."""
        outputs = self._search.decode(
            self._tables(),
            logits,
            lengths,
            lm_weight=lm_weight,
            word_bonus=word_bonus,
            unknown_penalty=unknown_penalty,
            hotwords=hotwords,
            hotword_boosts=hotword_boosts,
        )
        return transcripts.from_outputs(outputs, self._search.top_paths)

    @checks.entry_point
    def start(self, batch_size: TensorLike, **settings: Any) -> State:
        """The state of new streams: a dict of plain tensors.

        Weights and hotwords given here, or to `step` or `result`, hold from then on.
        """
        state = self._search.with_settings(self._search.start(batch_size), **settings)
        if tf.executing_eagerly():
            return state
        # The shapes change in a loop over chunks.
        return {
            name: tf.raw_ops.PlaceholderWithDefault(input=state[name], shape=spec.shape)
            for name, spec in text_search.STATE_SPEC.items()
        }

    @checks.entry_point
    def step(
        self, state: State, chunk: TensorLike, lengths: TensorLike | None = None, **settings: Any
    ) -> State:
        """The state after the `[B, T, C]` chunk. The old one stays valid."""
        state = self._search.with_settings(state, **settings)
        return self._search.step(self._tables(), state, checks.as_frames("chunk", chunk), lengths)

    @checks.entry_point
    def result(self, state: State, final: TensorLike = True, **settings: Any) -> Transcripts:
        """The streams' texts. With `final=False`, the last word and the sentence may go on."""
        state = self._search.with_settings(state, **settings)
        outputs = self._search.result(self._tables(), state, final)
        return transcripts.from_outputs(outputs, self._search.top_paths)

    def tune(
        self,
        logits: TensorLike | Sequence[TensorLike],
        transcripts: TensorLike,
        lengths: TensorLike | None = None,
        *,
        lm_weights: Iterable[float] = tuning.LM_WEIGHTS,
        word_bonuses: Iterable[float] = tuning.WORD_BONUSES,
        unknown_penalties: Iterable[float] = tuning.UNKNOWN_PENALTIES,
        progress: bool = True,
    ) -> tuning.Tuning:
        """Tries every combination of weights, and this decoder's own, on a development set.

        Args:
            logits: `[B, T, C]` with `lengths`, or a list of `[T, C]` arrays.
            transcripts: the `B` true texts.

        Returns:
            The `weights` with the fewest word errors, as keywords for a `Decoder` or a call, and
            their `word_error_rate` as a fraction. This decoder is left as it is.
        """
        if self._language_model is None:
            raise ValueError("there are no weights to tune without a language_model")
        grid = lm_weights, word_bonuses, unknown_penalties
        return tuning.tune(
            self._search, self._tables(), logits, transcripts, lengths, grid, progress
        )

    def _trackable_children(self, save_type: Any = "checkpoint", **options: Any) -> dict[str, Any]:
        """Lets a loaded SavedModel's decoder be called as this one is, on float32 logits."""
        children = super()._trackable_children(save_type, **options)
        if save_type != "savedmodel":
            return children
        cache = options["cache"]
        if self not in cache:
            cache[self] = self._traced_methods()
        return {**cache[self], **children}

    def _traced_methods(self) -> dict[str, Any]:
        def traced(method: Any, *signatures: Sequence[Any]) -> Any:
            function = tf.function(method, autograph=False)
            for arguments in signatures:
                function.get_concrete_function(*arguments)
            return function

        logits = tf.TensorSpec([None, None, len(self.vocabulary)])
        lengths = [None, *(tf.TensorSpec([None], dtype) for dtype in checks.INDEX_TYPES)]
        state = text_search.STATE_SPEC
        return {
            "__call__": traced(
                lambda logits, lengths=None: Decoder.__call__(self, logits, lengths),
                *([logits, n] for n in lengths),
            ),
            # tf.saved_model.save makes a function of this name the default signature.
            "_default_save_signature": signature.serving_default(self),
            "start": traced(
                lambda batch_size: self.start(batch_size), [tf.TensorSpec([], tf.int32)]
            ),
            "step": traced(
                lambda state, chunk, lengths=None: self.step(state, chunk, lengths),
                *([state, logits, n] for n in lengths),
            ),
            "result": traced(
                lambda state, final=True: self.result(state, final), [state, True], [state, False]
            ),
        }
