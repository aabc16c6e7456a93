"""Exported models, where this package is and is not installed."""

import subprocess

import keras
import keras_models as models
import numpy as np
import pytest
import tensorflow as tf
from fork_server import run_after_tensorflow
from helpers import ROOT, random_batch
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.python.tools import saved_model_utils

import tf_ctc_ops as ctc


@pytest.mark.parametrize(
    "options", [{}, {"beam_width": 8}, {"backend": "portable"}], ids=["greedy", "beam", "portable"]
)
def test_export_returns_text_in_a_new_process(tmp_path, options):
    model = models.with_decoder(models.functional(), vocabulary=models.VOCABULARY, **options)
    model.export(tmp_path / "model", verbose=False)
    inputs = [models.make_batch(0, rows, frames)[0] for rows, frames in ((1, 7), (5, 30))]
    for i, (features, lengths) in enumerate(inputs):
        np.savez(tmp_path / f"{i}.npz", features, lengths.astype(np.float32))
    code = f"""
import sys, numpy as np, tensorflow as tf
{"" if "backend" in options else "import tf_ctc_ops"}
model = tf.saved_model.load("model")
for i in range(2):
    print(model.serve(list(np.load(f"{{i}}.npz").values()))["text"].numpy().tolist())
print("tf_ctc_ops" in sys.modules)
"""
    expected = [*(model(x)["text"].numpy().tolist() for x in inputs), "backend" not in options]
    assert run_after_tensorflow(code, cwd=tmp_path).splitlines() == [*map(str, expected)]


def test_portable_loss_trains_without_this_package(rng, tmp_path):
    batch = random_batch(rng)
    module = tf.Module()
    module.loss = tf.function(
        lambda x: ctc.ctc_loss(
            **batch.arguments(logits=x, labels=batch.ragged_labels().to_sparse()),
            backend="portable",
        ),
        input_signature=[tf.TensorSpec([None, None, 7])],
    )
    tf.saved_model.save(module, tmp_path / "model")
    np.save(tmp_path / "logits.npy", batch.logits)
    code = """
import numpy as np, tensorflow as tf
logits = tf.Variable(np.load("logits.npy"))
with tf.GradientTape() as tape:
    losses = tf.saved_model.load("model").loss(logits)
np.savez("results.npz", losses, tape.gradient(losses, logits))
"""
    run_after_tensorflow(code, cwd=tmp_path)
    for a, b in zip(np.load(tmp_path / "results.npz").values(), batch.expected(), strict=True):
        assert_allclose(a, b, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("sizes", [(5, 40), (None, None)], ids=["fixed", "any size"])
def test_portable_forms_run_on_litert(rng, sizes):
    interpreters = pytest.importorskip("ai_edge_litert.interpreter")
    lengths = tf.TensorSpec(sizes[:1], tf.int32)

    @tf.function(
        input_signature=[
            tf.TensorSpec([*sizes, 7]),
            lengths,
            tf.TensorSpec([sizes[0], 9], tf.int32),
            lengths,
        ]
    )
    def run(logits, lengths, labels, counts):
        decoder, masked = ctc.keras.CTCDecoder(backend="portable"), ctc.keras.MaskFrames()
        return {
            "loss": ctc.ctc_loss(labels, logits, counts, lengths, False, backend="portable"),
            "after a softmax": decoder(masked(tf.nn.softmax(logits), lengths))["score"],
            **decoder(logits, lengths),
        }

    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [run.get_concrete_function()], tf.Module()
    )
    runner = interpreters.Interpreter(model_content=converter.convert()).get_signature_runner()
    for shape in [sizes] if sizes[0] else [(5, 40), (1, 57), (3, 38)]:
        batch = random_batch(rng, *shape)
        logits, frames = batch.logits.transpose(1, 0, 2), batch.logit_length
        result = runner(
            logits=logits, lengths=frames, labels=batch.labels, counts=batch.label_length
        )
        expected = ctc.keras.CTCDecoder()(logits, frames)
        assert_allclose(result["loss"], batch.expected()[0], rtol=1e-5)
        assert_array_equal(result["tokens"], expected["tokens"])
        for name in ("score", "after a softmax"):
            assert_allclose(result[name], expected["score"], rtol=1e-5)


def test_c_program_without_python(tmp_path):
    layers = [keras.Input((None, models.FEATURES)), models.projection()]
    model = keras.Sequential([*layers, ctc.keras.CTCDecoder(models.VOCABULARY, 4)])
    features = models.make_batch(0)[0][0]
    expected = [text.decode() for text in model(features)["text"].numpy()]
    model.export(tmp_path / "model", verbose=False)
    graph = saved_model_utils.get_meta_graph_def(str(tmp_path / "model"), "serve")
    signature = graph.signature_def["serving_default"]
    (input_name,) = (tensor.name for tensor in signature.inputs.values())

    folder = tf.sysconfig.get_lib()
    libraries = ["-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"]
    flags = [f"-I{tf.sysconfig.get_include()}", f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries]
    source, program = ROOT / "examples" / "run_saved_model.c", tmp_path / "run"
    subprocess.run(["cc", "-fuse-ld=gold", source, *flags, "-o", program], check=True)
    names = [input_name.split(":")[0], *signature.outputs["text"].name.split(":")]
    library = f"{ctc.sysconfig.get_lib()}/libtf_ctc_ops.so"
    command = [program, library, tmp_path / "model", *names, *map(str, features.shape)]
    numbers = " ".join(map(str, features.ravel()))
    assert (
        subprocess.check_output(command, input=numbers, text=True, env={}).splitlines() == expected
    )


@pytest.mark.needs("tf2onnx", "onnxruntime")
@pytest.mark.parametrize("activation", [None, "softmax"])
def test_masked_logits_and_the_portable_decoder_run_in_onnx_runtime(rng, tmp_path, activation):
    import onnxruntime

    features, lengths = keras.Input((None, 4)), keras.Input((), dtype="int32")
    logits = ctc.keras.MaskFrames()(keras.layers.Dense(5, activation)(features), lengths)
    outputs = {"logits": logits, **ctc.keras.CTCDecoder(backend="portable")(logits)}
    model = keras.Model([features, lengths], outputs)
    model([np.zeros((1, 1, 4), "f"), np.ones(1, "i")])
    model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for counts in [6, 6], [1], [33, 0, 17, 2, 30]:
        inputs = [rng.standard_normal((len(counts), max(counts), 4), "f"), np.int32(counts)]
        feed = {x.name: inputs[len(x.shape) == 1] for x in session.get_inputs()}
        for name, expected in model(inputs).items():
            assert_allclose(session.run([name], feed)[0], expected, atol=1e-5, equal_nan=False)
