"""Runs a CTC model of the Hugging Face hub over a recording of any length."""

import itertools
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from tf_ctc_ops._base.arrays import Array
from tf_ctc_ops._base.progress import progress_bar
from tf_ctc_ops._command import media

CHUNK_SECONDS = 20
# The model also hears this much on each side of a chunk, so that no word is cut in two.
CONTEXT_SECONDS = 2
# This is a whole number of frames at the usual rates, from 100 a second down to 6.25.
_PROBE_SECONDS = 24


def folder_of(name: str, needs_language_model: bool) -> str:
    if Path(name).is_dir():
        return name
    patterns = ["*.json", "*.txt", *["language_model/*"] * needs_language_model]
    ignored = None if needs_language_model else "language_model/*"
    try:
        return snapshot_download(name, allow_patterns=patterns, ignore_patterns=ignored)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"the model {name!r} is no folder, and could not be fetched from the hub: {error}"
        ) from None


class SpeechModel:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        self._extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
        self._network = transformers.AutoModelForCTC.from_pretrained(name, dtype=torch.float32)
        self._network.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        self.sample_rate: int = self._extractor.sampling_rate
        # No setting gives the frame rate of every model, so it is measured.
        short, long = (
            self.logits(np.zeros(x * self.sample_rate, np.float32)) for x in (1, 1 + _PROBE_SECONDS)
        )
        self.frames_per_second = (len(long) - len(short)) / _PROBE_SECONDS
        self._classes = long.shape[1]

    def logits(self, samples: Array) -> Array:
        # The models refuse input that is shorter than their first layer's window.
        samples = np.pad(samples, (0, max(self.sample_rate - len(samples), 0)))
        inputs = self._extractor(samples, sampling_rate=self.sample_rate, return_tensors="pt")
        with torch.inference_mode():
            return self._network(**inputs.to(self._network.device)).logits[0].cpu().numpy()

    def listen(self, recording: media.Media) -> Array:
        """Returns `[T, C]` logits. Each chunk starts at a whole frame, so times never drift."""
        rate, hop = self.frames_per_second, self.sample_rate / self.frames_per_second
        size, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
        ranges = (
            (round(max(x - context, 0) * hop), round((x + size + context) * hop))
            for x in itertools.count(0, size)
        )
        # Unlike an array, this grows without a second copy.
        collected, skipped = bytearray(), 0
        total = recording.seconds and int(recording.seconds)
        with progress_bar("Listening", True, total=total, unit="s") as bar:
            for samples in media.stretches(recording.blocks(self.sample_rate), ranges):
                if len(samples) <= skipped * hop:
                    break
                logits = self.logits(samples)[skipped : skipped + size]
                if not np.isfinite(logits.max(1)).all():
                    raise ValueError(f"the model gave NaN after {bar.n} s of {recording.path}")
                collected += logits.tobytes()
                bar.update(round(len(collected) / 4 / self._classes / rate) - bar.n)
                skipped = context
        if not collected:
            raise ValueError(f"{recording.path} has no sound")
        return np.frombuffer(collected, np.float32).reshape(-1, self._classes)
