"""From emissions to timed words, with a language model, a lexicon and hotwords."""

from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

from tf_ctc_ops._modules import signature, text_search, transcripts
from tf_ctc_ops._modules.frames import Frames, as_batch
from tf_ctc_ops._modules.hotwords import Hotwords
from tf_ctc_ops._modules.tables import variable_of
from tf_ctc_ops._modules.text_search import State, Threshold
from tf_ctc_ops._modules.transcripts import Transcripts
from tf_ctc_ops._tf import checks
from tf_ctc_ops._tf.checks import TensorLike
from tf_ctc_ops._tf.saved_methods import SavesMethods, traced
from tf_ctc_ops.numpy._decoder import tuning
from tf_ctc_ops.numpy._decoder.lexicons import Lexicon
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary, check_is_vocabulary


class Decoder(SavesMethods):
    """A beam search that returns text. It ranks by the sum, in nats, of

        acoustic_score + lm_weight * lm_score + word_bonus * words
        - unknown_penalty * unknown words + the boosts of the hotwords found

    docs/text-decoding.md defines the terms.

    >>> decoder = Decoder(Vocabulary("ab ", add_blank=True))
    >>> out = decoder(9 * tf.one_hot([[1, 1, 2, 3, 0, 1]], 4))
    >>> out.text.numpy().tolist(), out.word_start.to_list(), out.word_end.to_list()
    ([[b'ab a']], [[[0, 5]]], [[[3, 6]]])

    Args:
        vocabulary: the model's classes.
        beam_width: the prefixes kept after each frame.
        top_paths: N, the number of different texts returned.
        language_model: a `LanguageModel`, in any letter case and with or without punctuation.
        lm_weight: what multiplies its natural log-probability.
        word_bonus: nats for each word, or for each character or token if the model is of those.
        unknown_penalty: nats off for each word that the language model lacks, on top of the
            probability of `<unk>` and of its spelling. The sign is ignored. The defaults of these
            three depend on the model's unit, and `weights` shows them.
        lexicon: the only words that may be written: a list, a file, or a dict from each word to its
            spellings, which are lists of tokens.
        hotwords: a list of words or phrases, each boosted by 6 nats, or a dict of boosts.
        token_threshold: skips classes this many nats below the frame's best. `"auto"` is 5, except
            for the classes that a lexicon needs.
        beam_threshold: drops prefixes this many nats below the best. `"auto"` is 10, or 6 with a
            language model, or None with a lexicon. None prunes nothing, and both thresholds give
            way to hotwords.
        lm_unit: whether the language model's words are `"word"`s or single `"token"`s.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`.

    Calls take the three weights and `hotwords` too, also as tensors, in the place of those given
    here. A tensor of hotwords has its boosts in `hotword_boosts`. Hotwords of rank 2, ragged or
    not, give each row its own.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        beam_width: int = 16,
        top_paths: int = 1,
        language_model: LanguageModel | None = None,
        lm_weight: float | None = None,
        word_bonus: float | None = None,
        unknown_penalty: float | None = None,
        lexicon: Lexicon | None = None,
        hotwords: Hotwords | None = None,
        token_threshold: Threshold = "auto",
        beam_threshold: Threshold = "auto",
        lm_unit: str = "auto",
        input_kind: str = "logits",
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        check_is_vocabulary(vocabulary)
        tables, pronounces = text_search.make_tables(vocabulary, language_model, lexicon)
        self._search = text_search.TextSearch(
            vocabulary,
            tables,
            pronounces=pronounces,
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
            self._lexicon = variable_of(tables.lexicon, "lexicon")

    @property
    def vocabulary(self) -> Vocabulary:
        return self._search.vocabulary

    @property
    def weights(self) -> dict[str, float]:
        """The three weights in use, as keywords."""
        return dict(self._search.weights)

    @property
    def lm_unit(self) -> str:
        """`"token"` if the language model is read as one of tokens or characters, else `"word"`."""
        fit = self._search.fit
        return "word" if fit is None or fit.unit == "word" else "token"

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

    def _frames(self, name: str, logits: Any, lengths: Any) -> Frames:
        return as_batch(name, logits, lengths, len(self.vocabulary))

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
        """Decodes `[B, T, C]` logits, of which each row has `lengths` frames.

        The logits may also be a ragged tensor or a list of `[T, C]` arrays. Neither gets padded.
        """
        outputs = self._search.decode(
            self._tables(),
            self._frames("logits", logits, lengths),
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

        Weights and hotwords given here or to `step` hold from then on. Those given to `result`
        hold for that result alone.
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
        """The state after the chunk, which is like a call's logits. The old state stays valid."""
        state = self._search.with_settings(state, **settings)
        return self._search.step(self._tables(), state, self._frames("chunk", chunk, lengths))

    @checks.entry_point
    def result(self, state: State, final: TensorLike = True, **settings: Any) -> Transcripts:
        """The streams' texts. With `final=False`, the last word and the sentence may go on."""
        state = self._search.with_settings(state, **settings)
        outputs = self._search.result(self._tables(), state, final)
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
        force = tf.convert_to_tensor(force, tf.bool)
        done, state = self._search.commit(self._tables(), text_search.checked_state(state), force)
        return transcripts.from_outputs(done, 1), state

    @checks.entry_point
    def reset(self, state: State, rows: TensorLike) -> State:
        """Starts a new stream, at frame 0, in each row for which `[B]` `rows` is true."""
        state = text_search.checked_state(state)
        rows = tf.convert_to_tensor(rows, dtype_hint=tf.bool)
        checks.check_dtype("rows", rows, [tf.bool])
        checks.check_rank("rows", rows, 1)
        batch = checks.static_size(tf.convert_to_tensor(state["beam"]), 0)
        if batch is not None and checks.static_size(rows, 0) not in (None, batch):
            raise ValueError(f"rows has {rows.shape[0]} booleans, but there are {batch} streams")
        # A row of zeros is a stream that has not begun.
        rows = tf.reshape(rows, [tf.shape(state["beam"])[0], 1])
        zeroed = {x: tf.where(rows, tf.zeros_like(state[x]), state[x]) for x in ("beam", "history")}
        return {**state, **zeroed}

    def tune(
        self,
        logits: TensorLike | Sequence[TensorLike],
        transcripts: TensorLike,
        lengths: TensorLike | None = None,
        *,
        lm_weights: Iterable[float] | None = None,
        word_bonuses: Iterable[float] | None = None,
        unknown_penalties: Iterable[float] | None = None,
        metric: str = "wer",
        progress: bool = True,
    ) -> tuning.Tuning:
        """Tries every combination of weights, and this decoder's own, on a development set.

        Args:
            logits, lengths: as for a call.
            transcripts: the `B` true texts. Characters that no token spells are left out of them.
            lm_weights, word_bonuses, unknown_penalties: the values to try. The default grids grow
                for as long as the best value lies on an edge.
            metric: `"wer"` minimises word errors, and `"cer"` character errors.
            progress: whether to show a progress bar.

        Returns:
            The best `weights`, as keywords for a `Decoder` or a call, and their error rates. This
            decoder is left as it is.
        """
        if self._language_model is None:
            raise ValueError("there are no weights to tune without a language_model")
        frames = self._frames("logits", logits, lengths)
        grids = lm_weights, word_bonuses, unknown_penalties
        return tuning.tune(
            self._search, self._tables(), frames, transcripts, grids, metric, progress
        )

    def _traced_methods(self) -> dict[str, Any]:
        """Lets a loaded SavedModel's decoder be called as this one is, on float32 logits."""
        logits = tf.TensorSpec([None, None, len(self.vocabulary)])
        lengths = [None, *(tf.TensorSpec([None], dtype) for dtype in checks.INDEX_TYPES)]
        state = text_search.STATE_SPEC
        methods = {
            "__call__": traced(
                lambda logits, lengths=None: Decoder.__call__(self, logits, lengths),
                *([logits, n] for n in lengths),
            ),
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
        rows = tf.TensorSpec([None], tf.bool)
        methods["reset"] = traced(lambda state, rows: self.reset(state, rows), [state, rows])
        if type(self._search) is text_search.TextSearch:
            forces = False, True, tf.TensorSpec([], tf.bool), rows
            methods["commit"] = traced(
                lambda state, force=False: self.commit(state, force), *([state, x] for x in forces)
            )
        return methods
