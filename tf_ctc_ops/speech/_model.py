"""Runs a CTC model over a recording of any length."""

import importlib.util
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tf_ctc_ops._base import arguments, versions
from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops.numpy import Decoder, Vocabulary
from tf_ctc_ops.speech._samples import as_samples, blocks_of, clock, stretches

# docs/benchmarks.md compares it with the other candidate.
DEFAULT_MODEL = "nvidia/parakeet-ctc-0.6b"

_CHUNK_SECONDS = 20
# The model also hears this much on each side of a chunk, so that no word is cut in two.
_CONTEXT_SECONDS = 2
# In digital silence, every class but the blank gets this logit.
_SILENT_LOGIT = -50

# A model is sure of a word from this confidence on. In its own language it is sure of over a
# quarter of the words even in crosstalk, and in another language of under a tenth.
_SURE, _LEAST_SURE_SHARE, _FEWEST_TO_JUDGE = 0.9, 0.12, 10
# More tokens than this in an average word show a script without spaces.
_MOST_TOKENS_IN_A_WORD = 12


def check_extra() -> None:
    modules = "av", "pysubs2", "torch", "transformers"
    if missing := [x for x in modules if not importlib.util.find_spec(x)]:
        raise ImportError(f"this needs the subtitles extra: pip install {' '.join(missing)}")


class SpeechModel:
    """A pretrained CTC model, which turns a recording of any length into logits.

    Args:
        name: a model of the Hugging Face hub, or a folder in that layout. The default is for
            English, and its first use downloads 2.4 GB.
        language: one of a multilingual model's languages, by its own code, such as `"deu"` for MMS.
        device: PyTorch's name for it. The default is a CUDA GPU if there is one, or else the CPU.

    Attributes:
        vocabulary: the model's classes, for a `Decoder` or an `Aligner`.
        frames_per_second: the rate of the logits. Dividing by it turns frames into seconds.
        sample_rate: the samples a second that the model takes.
    """

    def __init__(
        self,
        name: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        language: str | None = None,
        device: Any = None,
    ) -> None:
        check_extra()
        versions.require("transformers")
        from tf_ctc_ops.speech._network import Network, folder_of

        self._name, self._language = os.fspath(name), language
        folder = folder_of(self._name, *[f"adapter.{language}.safetensors"] * bool(language))
        self._network = Network(self._name, device)
        self.vocabulary = Vocabulary.from_file(folder, language=language)
        if language is not None:
            self._network.choose_language(language)
        self.sample_rate = self._network.sample_rate
        self.frames_per_second, classes = self._network.measure()
        if classes != len(self.vocabulary):
            raise ValueError(
                f"{name} gives {classes} classes, but has {len(self.vocabulary)} tokens"
            )

    def listen(self, recording: Any, *, track: int | None = None) -> Array:
        """Returns `[T, C]` logits. It warns of damage, and if the model doubts nearly every word.

        Args:
            recording: the path of any audio or video file, or mono samples at `sample_rate`.
            track: which of a file's sound tracks to take, counted from 0. By default, FFmpeg
                chooses, and a warning says which one it took.
        """
        if isinstance(recording, (str, os.PathLike)):
            from tf_ctc_ops.speech._media import Media

            media, subject = Media(Path(recording), track), os.fspath(recording)
            logits = self._logits(media.blocks(self.sample_rate), media.seconds, subject)
            for remark in media.remarks:
                arguments.warn(f"{subject} {remark}")
        elif track is not None:
            raise ValueError("track is for a file, and not for samples")
        else:
            samples, subject = as_samples(recording), "the recording"
            logits = self._logits(blocks_of(samples), len(samples) / self.sample_rate, subject)
        if not len(logits):
            raise ValueError(f"{subject} has no sound")
        if self._doubts(logits):
            arguments.warn(
                f"The model is unsure of nearly every word in {subject}. It may be for another "
                "language, or the sound may be music or noise."
            )
        return logits

    def decoder(self, **options: Any) -> Decoder:
        """Returns a `Decoder` with these options, and with the model's language model if any."""
        if "language_model" in options:
            return Decoder(self.vocabulary, **options)
        from tf_ctc_ops.speech._network import folder_of

        folder = folder_of(self._name, "language_model/*")
        return Decoder.from_folder(folder, language=self._language, **options)

    def _logits(self, blocks: Iterator[Array], seconds: float | None, subject: str) -> Array:
        """Each chunk starts at a whole frame, so times never drift."""
        rate, classes = self.frames_per_second, len(self.vocabulary)
        hop = self.sample_rate / rate
        size, context = round(_CHUNK_SECONDS * rate), round(_CONTEXT_SECONDS * rate)
        ranges = (
            (round(max(x - context, 0) * hop), round((x + size + context) * hop))
            for x in itertools.count(0, size)
        )
        # Unlike an array, this grows without a second copy.
        collected, skipped = bytearray(), 0
        with progress_bar("Listening", None, total=seconds and math.ceil(seconds), unit="s") as bar:
            for samples in stretches(blocks, ranges):
                if (count := min(math.ceil(len(samples) / hop) - skipped, size)) <= 0:
                    break
                if samples.any():
                    logits = self._network.logits(samples)[skipped : skipped + count]
                else:
                    logits = np.full((count, classes), _SILENT_LOGIT, np.float32)
                    logits[:, self.vocabulary.blank_index] = 0
                if not np.isfinite(logits.max(1)).all():
                    raise ValueError(f"the model gave NaN after {clock(bar.n)} of {subject}")
                collected += logits.tobytes()
                bar.update(round(len(collected) / 4 / classes / rate) - bar.n)
                skipped = context
        return np.frombuffer(collected, np.float32).reshape(-1, classes)

    def _doubts(self, logits: Array) -> bool:
        out = Decoder(self.vocabulary, input_kind="logits")(logits)
        has_spaces = len(out.tokens) <= _MOST_TOKENS_IN_A_WORD * len(out.words)
        are_sure = [x.confidence >= _SURE for x in (out.words if has_spaces else out.tokens)]
        return len(are_sure) >= _FEWEST_TO_JUDGE and sum(are_sure) < _LEAST_SURE_SHARE * len(
            are_sure
        )
