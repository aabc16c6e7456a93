"""From emissions to timed words, with a language model, a lexicon and hotwords."""

import dataclasses
import os
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from tf_ctc_ops import _migrations
from tf_ctc_ops._base import arguments, arrays, files, native
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.derived import HasDerived, derived
from tf_ctc_ops.numpy import _results
from tf_ctc_ops.numpy._decoder import calibration as calibrations
from tf_ctc_ops.numpy._decoder import decoder_files, search, tuning
from tf_ctc_ops.numpy._decoder.error_rates import ErrorRates
from tf_ctc_ops.numpy._decoder.lexicons import Lexicon
from tf_ctc_ops.numpy._decoder.patterns import Pattern
from tf_ctc_ops.numpy._decoder.search import Search, Threshold
from tf_ctc_ops.numpy._decoder.settings import Engine, Hotwords
from tf_ctc_ops.numpy._decoder.stream import Stream
from tf_ctc_ops.numpy._model.language_model import LanguageModel
from tf_ctc_ops.numpy._vocabulary.vocabulary import Vocabulary

_Self = TypeVar("_Self", bound="Decoder")
_NO_TABLES = np.zeros(0, np.int64)


class Decoder(HasDerived):
    """A beam search that returns text. It ranks by the sum, in nats, of

        acoustic_score + lm_weight * (lm_score + adjustments) + word_bonus * words
        - unknown_penalty * unknown words + the boosts of the hotwords found

    docs/text-decoding.md defines the terms.

    >>> decoder = Decoder(Vocabulary("ab ", add_blank=True))
    >>> out = decoder(9 * np.eye(4)[[1, 1, 2, 3, 0, 1]])
    >>> out.text, [(word.start, word.end) for word in out.words]
    ('ab a', [(0, 3), (5, 6)])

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
        hotwords: a list of words or phrases, or a dict of boosts. The default is up to 6 nats,
            and less for a short phrase or a long list.
        pattern: a regular expression that the whole text must match, or a list of whole texts.
        calibration: the `calibration` of a decoder that `calibrate` has returned.
        token_threshold: skips classes this many nats below the frame's best. `"auto"` is 5, except
            for the classes that a lexicon needs.
        beam_threshold: drops prefixes this many nats below the best. `"auto"` is 10, or 5 with a
            language model, or None with a lexicon. None prunes nothing, and both thresholds give
            way to hotwords.
        lm_unit: whether the language model's words are `"word"`s, `"character"`s or `"token"`s.
        input_kind: `"logits"`, `"log_probs"` or `"probs"`. `"auto"` reads a frame as probabilities
            if none is negative and all are small, and otherwise as logits.
        name: names the TensorFlow module.

    Calls take the *settings* too, in the place of those given here. They are the three weights,
    `pattern`, `hotwords`, and `hotword_boosts` for hotwords that are not a dict. In a call on a
    batch, a list of lists gives each row its own hotwords, and `row_patterns` its own pattern.
    There, `""` is no pattern and None is the decoder's own.
    """

    # The TensorFlow side has its own of each of these.
    _Vocabulary: type[Vocabulary] = Vocabulary
    _LanguageModel: type[LanguageModel] = LanguageModel
    _check_beam: Callable[..., dict[str, Any]] = staticmethod(arguments.beam_options)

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
        hotwords: Hotwords = None,
        pattern: Pattern = None,
        calibration: Sequence[float] | None = None,
        token_threshold: Threshold = "auto",
        beam_threshold: Threshold = "auto",
        lm_unit: str = "auto",
        input_kind: str = "auto",
        name: str | None = None,
    ) -> None:
        self._vocabulary = self._Vocabulary._of(vocabulary)
        model = None if language_model is None else self._LanguageModel._of(language_model)
        self._search, lexicon_tables = search.decide(
            self._vocabulary,
            model,
            self._check_beam,
            beam_width=beam_width,
            top_paths=top_paths,
            lm_weight=lm_weight,
            word_bonus=word_bonus,
            unknown_penalty=unknown_penalty,
            lexicon=lexicon,
            hotwords=hotwords,
            pattern=pattern,
            calibration=calibration,
            token_threshold=token_threshold,
            beam_threshold=beam_threshold,
            lm_unit=lm_unit,
            input_kind=input_kind,
        )
        self._keep(model, lexicon_tables, name)

    def _keep(self, model: LanguageModel | None, lexicon: Any, name: str | None = None) -> None:
        self._language_model, self._lexicon = model, lexicon
        self._engine()  # Workers that are forked from here on share it.

    def _lexicon_array(self) -> Array:
        return _NO_TABLES if self._lexicon is None else self._lexicon

    def _new_engine(self) -> Engine:
        model, lexicon = (
            self._language_model and self._language_model._opened(),
            self._lexicon_array(),
        )
        head = self._search.head(self._vocabulary)
        handle = native.library().TfCtcPrivateNewDecoder(head, model and model.handle, lexicon)
        handle.viewed = model, lexicon
        alphabet = self._vocabulary._alphabet()
        return Engine(handle, alphabet, self._search.pronounces, self._search.weights)

    @derived
    def _engine(self) -> Engine:
        return self._new_engine()

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def weights(self) -> dict[str, float]:
        """The three weights in use, as keywords."""
        return dict(self._search.weights)

    @property
    def lm_unit(self) -> str:
        """What the language model's words are read as. It is `"word"` without a model."""
        return self._search.fit.unit if self._search.fit else "word"

    @property
    def calibration(self) -> list[float] | None:
        """The numbers that `calibrate` has fitted, or None."""
        return self._search.calibration and list(self._search.calibration)

    def _work(self, rows: list[Array]) -> int:
        return sum([row.size + 100 * len(row) for row in rows]) * self._search.beam_width

    def _run(self, engines: list[Engine], rows: list[Array]) -> native.Handle:
        addresses = struct.pack(f"{len(rows)}P", *[x.handle._as_parameter_ for x in engines])
        return native.call_stoppably(
            self._work(rows),
            native.library().tf_ctc_decode_batch,
            addresses,
            arrays.Frames(rows),
            len(rows),
        )

    def _read(self, result: native.Handle, rows: int) -> list[_results.Transcript]:
        return _results.read_transcripts(result, rows, self._search.top_paths, self._vocabulary)

    def __call__(self, logits: Any, lengths: Any = None, **settings: Any) -> Any:
        """Gives a `Transcript` for `[T, C]` logits, and a list of them for a batch.

        A batch is a list of `[T, C]` arrays, or `[B, T, C]` with `lengths` frames in each row.
        """
        rows, is_batch = arrays.as_rows("logits", logits, lengths)
        if not is_batch:
            return self._read(self._run([self._engine().for_one(**settings)], rows), 1)[0]
        engines = self._engine().for_rows(len(rows), **settings)
        return self._read(self._run(engines, rows), len(rows))

    def stream(self, **settings: Any) -> Stream:
        """Starts a search that takes one utterance's frames in chunks."""
        return Stream(self, **settings)

    def _rows(self, logits: Any, lengths: Any) -> list[Array]:
        return arrays.as_rows("logits", logits, lengths)[0]

    def tune(
        self,
        logits: Any,
        transcripts: Any,
        lengths: Any = None,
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
                for as long as the best value lies on an edge, and finer steps follow.
            metric: `"wer"` minimises word errors, and `"cer"` character errors.
            progress: whether to show a progress bar.

        Returns:
            The best `weights`, as keywords for a `Decoder` or a call, and their error rates. This
            decoder is left as it is.
        """
        if self._language_model is None:
            raise ValueError("there are no weights to tune without a language_model")
        engine, rows = self._engine(), self._rows(logits, lengths)
        rates = ErrorRates(self._vocabulary, self._search.pronounces, transcripts, len(rows))

        def decode(weights: dict[str, float]) -> list[str]:
            result = self._run(engine.for_rows(len(rows), **weights), rows)
            return [x.text for x in self._read(result, len(rows))]

        return tuning.tune(
            decode,
            rates,
            self.weights,
            (lm_weights, word_bonuses, unknown_penalties),
            metric,
            progress,
        )

    def calibrate(
        self: _Self, logits: Any, transcripts: Any, lengths: Any = None, **settings: Any
    ) -> _Self:
        """Returns a decoder whose confidences fit this model, and which is otherwise the same.

        Args:
            logits, lengths, **settings: as for a call on a development set. Give the settings that
                later calls will have, such as `row_patterns`. Of these, the weights are kept.
            transcripts: the `B` true texts, as for `tune`.
        """
        rows = self._rows(logits, lengths)
        rates = ErrorRates(self._vocabulary, self._search.pronounces, transcripts, len(rows))
        engines = self._engine().for_rows(len(rows), **settings)
        result = self._run(engines, rows)
        texts = [x.text for x in self._read(result, len(rows))]
        numbers = calibrations.fit(*calibrations.features_of(result), texts, rates.truths)
        decoder = type(self).__new__(type(self))
        decoder._vocabulary = self._vocabulary
        decoder._search = dataclasses.replace(
            self._search, calibration=numbers, weights=engines[0].weights
        )
        lexicon = None if self._lexicon is None else self._lexicon_array()
        decoder._keep(self._language_model, lexicon, getattr(self, "name", None))
        return decoder

    def save(self, path: files.FilePath) -> None:
        """Writes one file with the vocabulary, the options, the language model and the lexicon."""
        model = self._language_model._array() if self._language_model else _NO_TABLES
        lexicon = self._lexicon_array()
        head = self._search.head(self._vocabulary, (model.nbytes, lexicon.nbytes))
        files.write_file(path, files.chunks_of(head, model, lexicon))

    def _configure(self, config: dict[str, Any]) -> None:
        self._vocabulary = self._Vocabulary.from_config(config["vocabulary"])
        self._search = Search.from_config(config["search"])

    @classmethod
    def load(cls: type[_Self], path: files.FilePath, *, mmap: bool = False) -> _Self:
        """Reads a file that `save` has written, on either side.

        With `mmap`, `tf_ctc_ops.numpy` maps a plain file, so all processes that load it share its
        memory. It may then be deleted or replaced, as `save` does, but not overwritten in place.
        """
        decoder = cls.__new__(cls)
        with files.naming(os.fspath(path)):
            config, model, lexicon = decoder_files.read_decoder(path, mmap)
            decoder._configure(config)
            decoder._keep(None if model is None else cls._LanguageModel(_tables=model), lexicon)
            if decoder._language_model:
                decoder._language_model._opened()
        return decoder

    @classmethod
    def from_folder(
        cls: type[_Self], folder: files.FilePath, *, language: str | None = None, **options: Any
    ) -> _Self:
        """Reads a Hugging Face or pyctcdecode folder's vocabulary, and its `language_model/`.

        Args:
            folder: the folder.
            language: as for `Vocabulary.from_file`.
            **options: as for the constructor. A `language_model`, even None, replaces the folder's.
        """
        model_path = decoder_files.find_language_model(folder, "language_model" not in options)
        vocabulary = cls._Vocabulary.from_file(folder, language=language)
        if model_path:
            options["language_model"] = cls._LanguageModel.from_file(model_path)
        return cls(vocabulary, **options)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        vocabulary, decided = state.pop("_vocabulary"), state.pop("_search")
        return state | {
            "_config": {"vocabulary": vocabulary.get_config(), "search": decided.config()}
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_migrations.decoder_state(state))
        self._configure(vars(self).pop("_config"))
