"""What many tests share. Importing this does not import TensorFlow."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracles
import pytest

import tf_ctc_ops as ctc

ROOT = Path(__file__).parents[2]
SUPPORT = Path(__file__).parent
KENLM_FILES = SUPPORT / "kenlm_files"
# The environment in which a new process can import the modules of this folder.
WITH_SUPPORT = os.environ | {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(SUPPORT), os.environ.get("PYTHONPATH")]))
}


@dataclasses.dataclass
class Batch:
    labels: np.ndarray
    logits: np.ndarray  # Time-major.
    label_length: np.ndarray
    logit_length: np.ndarray
    blank_index: int

    def arguments(self, **changes):
        return vars(self) | changes

    def label_lists(self):
        return [list(row[:n]) for row, n in zip(self.labels, self.label_length, strict=True)]

    def ragged_labels(self):
        import tensorflow as tf

        return tf.RaggedTensor.from_tensor(self.labels, self.label_length)

    def expected(self):
        """The losses and the gradient of their sum, in float64."""
        losses, gradient = np.zeros(len(self.labels)), np.zeros(self.logits.shape)
        for row, labels in enumerate(self.label_lists()):
            frames = self.logit_length[row]
            losses[row], gradient[:frames, row] = oracles.loss_and_gradient(
                self.logits[:frames, row], labels, self.blank_index
            )
        return losses, gradient


def random_batch(rng, batch=5, frames=40, width=9, classes=7, blank=0, scale=2.0, dtype=np.float32):
    """Ragged rows; the first is as long as the axes, and all fit if frames >= 4 * width."""
    labels = rng.choice(np.delete(np.arange(classes), blank), (batch, width)).astype(np.int32)
    label_length = rng.integers(0, width + 1, batch, dtype=np.int32)
    logit_length = rng.integers(frames // 2, frames + 1, batch, dtype=np.int32)
    label_length[0], logit_length[0] = width, frames
    logits = (scale * rng.standard_normal((frames, batch, classes))).astype(dtype)
    return Batch(labels, logits, label_length, logit_length, blank)


def loss_and_gradient(function=None, upstream=None, **arguments):
    import tensorflow as tf

    logits = tf.convert_to_tensor(arguments.pop("logits"))
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = (function or ctc.ctc_loss)(logits=logits, **arguments)
    return loss.numpy(), tape.gradient(loss, logits, upstream).numpy()


def rows_of(sparse):
    import tensorflow as tf

    return tf.RaggedTensor.from_sparse(sparse).to_list()


def run_python(code, *arguments, **options):
    """Runs code in a new process, and returns what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    options.setdefault("env", WITH_SUPPORT)
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def output_of(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def python_of(page):
    """The Python blocks of a Markdown page, as one program."""
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


def needing(module):
    """A module's name as a test parameter, for a case that runs only if it is installed."""
    return pytest.param(module, marks=pytest.mark.needs(module))
