"""Loads a CTC model with transformers, and runs it on a short stretch of sound."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from tf_ctc_ops._base.arrays import Array

# This is a whole number of frames at the usual rates, from 100 a second down to 6.25.
_PROBE_SECONDS = 24


def folder_of(name: str, *patterns: str) -> str:
    """A folder with the model's settings and tokens, and any files that match the patterns."""
    if Path(name).is_dir():
        return name
    ignored = None if "language_model/*" in patterns else "language_model/*"
    try:
        return snapshot_download(
            name, allow_patterns=["*.json", "*.txt", *patterns], ignore_patterns=ignored
        )
    except (OSError, ValueError) as error:
        raise ValueError(
            f"the model {name!r} is no folder, and could not be fetched from the hub: {error}"
        ) from None


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """What transformers would report about missing weights is either harmless or an error here."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _device_of(name: Any) -> Any:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ValueError(f"PyTorch cannot use the device {name!r}: {error}") from None


def _load(kind: Any, name: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except Exception as error:  # Each format of weights raises errors of its own.
        raise ValueError(
            f"transformers {transformers.__version__} cannot load {name} as a CTC model. "
            f"A recent model may need `pip install --upgrade transformers`. The cause: {error}"
        ) from None


def _trained_network(name: str) -> Any:
    network, report = _load(
        transformers.AutoModelForCTC, name, dtype=torch.float32, output_loading_info=True
    )
    # Only training uses the embedding of masked frames.
    if missing := sorted(x for x in report["missing_keys"] if "masked_spec_embed" not in x):
        raise ValueError(
            f"{name} is no trained CTC model, since it has no weights for {missing[0]}. "
            "A checkpoint that was only pretrained must first be fine-tuned with a CTC head."
        )
    return network.eval()


class Network:
    def __init__(self, name: str, device: Any) -> None:
        self._name, self._device = name, _device_of(device)
        with _quietly():
            self._extractor = _load(transformers.AutoFeatureExtractor, name)
            self._network = _trained_network(name).to(self._device)
        self.sample_rate: int = self._extractor.sampling_rate

    def choose_language(self, language: str) -> None:
        if not getattr(self._network.config, "adapter_attn_dim", None):
            raise ValueError(f"{self._name} has no adapters, so it has no language to choose")
        with _quietly():
            self._network.load_adapter(language)

    def measure(self) -> tuple[float, int]:
        """Returns the frames a second and the classes. No setting gives those for every model."""
        short, long = (
            self.logits(np.zeros(x * self.sample_rate, np.float32)) for x in (1, 1 + _PROBE_SECONDS)
        )
        return (len(long) - len(short)) / _PROBE_SECONDS, long.shape[1]

    def logits(self, samples: Array) -> Array:
        # The models refuse input that is shorter than their first layer's window.
        samples = np.pad(samples, (0, max(self.sample_rate - len(samples), 0)))
        inputs = self._extractor(samples, sampling_rate=self.sample_rate, return_tensors="pt")
        with torch.inference_mode():
            return self._network(**inputs.to(self._device)).logits[0].cpu().numpy()
