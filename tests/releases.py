"""What a release promises to keep. Run this file to record a new one in tests/fixtures.

A record is never made again: later versions have to live with it.
"""

import base64
import inspect
import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

import tf_ctc_ops as ctc
from tf_ctc_ops._library import ops

FIXTURES = Path(__file__).parent / "fixtures"
VOCABULARY = ctc.Vocabulary(" acehmnorst", add_blank=True)


def op_definitions():
    def describe(definition):
        def lines(parts):
            return [" ".join(str(part).split()) for part in parts]

        attributes = {
            a.name: {
                "type": a.type,
                "default": lines([a.default_value])[0] if a.HasField("default_value") else None,
                "allowed": [
                    *a.allowed_values.list.type,
                    *map(bytes.decode, a.allowed_values.list.s),
                ],
            }
            for a in definition.attr
        }
        arguments = lines([*definition.input_arg, "->", *definition.output_arg])
        return {"arguments": arguments, "attributes": attributes}

    names = (name for name in dir(ops) if name.startswith("TfCtc") and name[0].isupper())
    definitions = (op_def_registry.get(name) for name in names)
    return {x.name: describe(x) for x in definitions if x is not None}


def signatures():
    """For each public callable, its parameters as [name, kind, default]."""

    def parameters(function):
        return [
            [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
            for p in inspect.signature(function).parameters.values()
            if not p.name.startswith("_")
        ]

    def walk(name, value):
        if not getattr(value, "__module__", getattr(value, "__name__", "")).startswith(
            "tf_ctc_ops"
        ):
            yield name, []
        elif inspect.ismodule(value):
            for member in value.__all__:
                yield from walk(f"{name}.{member}", getattr(value, member))
        elif inspect.isclass(value):
            yield name, parameters(value.__init__)
            for member in vars(value):
                if member == "__call__" or not member.startswith("_"):
                    yield from walk(f"{name}.{member}", getattr(value, member))
        else:
            yield name, parameters(value) if callable(value) else []

    return dict(walk("ctc", ctc))


def sample_logits():
    """The same on every version of NumPy."""
    noise = np.sin(np.arange(2 * 40 * 12) ** 2 % 997).reshape(2, 40, 12)
    texts = VOCABULARY.encode(["the cat sat on a mat", "a car ran on the hat"]).to_tensor().numpy()
    path = np.stack([texts, 0 * texts], -1).reshape(2, 40)
    return (3 * noise + 5 * np.eye(12)[path]).astype(np.float32)


def run_stored(folder):
    """What the two stored models give, as plain values."""
    logits = sample_logits()
    module = tf.saved_model.load(folder / "saved_model")
    out = module.decode(logits)
    reader = keras.saving.load_model(folder / "reader.keras")
    read = reader(logits)
    texts = [out.text[:, 0], read["text"]]
    numbers = [out.score, out.word_end.flat_values, read["score"], *module.train(logits)]
    return {
        "texts": [text.decode() for x in texts for text in x.numpy()],
        "numbers": [round(float(x), 4) for array in numbers for x in np.ravel(array)],
    }


def write_stored(folder):
    options = {
        "language_model": ctc.LanguageModel.from_arpa(FIXTURES / "tiny.arpa"),
        "lexicon": ["the cat sat on a mat", "car ran hat hats"],
        "hotwords": {"the hat": 2},
        "beam_width": 8,
    }
    module = tf.Module()
    decoder = ctc.Decoder(VOCABULARY, **options)
    module.tables = decoder.variables

    def train(logits):
        arguments = {"labels": [[2, 3], [4, 4]], "logits": logits, "logits_time_major": False}
        with tf.GradientTape() as tape:
            tape.watch(logits)
            loss = ctc.ctc_loss(**arguments)
        return loss, tape.gradient(loss, logits)[0, 0], ctc.ctc_forced_align(**arguments).log_prob

    signature = [tf.TensorSpec([2, None, 12])]
    module.decode = tf.function(lambda logits: decoder(logits), input_signature=signature)
    module.train = tf.function(train, input_signature=signature)
    tf.saved_model.save(module, folder / "saved_model")
    logits = keras.Input((None, 12))
    keras.Model(logits, ctc.keras.CTCDecoder(VOCABULARY, **options)(logits)).save(
        folder / "reader.keras"
    )


def unpack_stored(release, folder):
    zipfile.ZipFile(
        io.BytesIO(base64.b64decode((release / "models.zip.b64").read_text()))
    ).extractall(folder)


def record(release):
    release.mkdir()
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_stored(folder)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
        parts = {"results": run_stored(folder), "ops": op_definitions(), "signatures": signatures()}
    (release / "models.zip.b64").write_bytes(base64.encodebytes(packed.getvalue()))
    for name, part in parts.items():
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record(FIXTURES / f"release-{sys.argv[1]}")
