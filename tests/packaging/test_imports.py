"""What an import loads, in any order, and what it says about a library that does not fit."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, needing, run_python

import tf_ctc_ops
from tf_ctc_ops import _registration
from tf_ctc_ops._base import native

RELEASE = ROOT / "tests" / "compatibility" / "release-0.3.0"
LOAD_BOTH = """
import sys
folder, logits = sys.argv[1], 9 * numpy.eye(12, dtype="f")[None, [3, 2, 11]]
print(tensorflow.saved_model.load(folder + "/saved_plain_decoder")(logits).text.numpy()[0, 0])
print(keras.saving.load_model(folder + "/reader.keras")(logits)["text"].numpy()[0])
"""


@pytest.fixture
def package_copy(tmp_path):
    """A folder from which Python imports a copy of the package."""
    shutil.copytree(Path(tf_ctc_ops.__file__).parent, tmp_path / "tf_ctc_ops")
    return tmp_path


@pytest.mark.parametrize("side", ["numpy", needing("torch"), needing("jax")])
def test_the_other_sides_never_load_tensorflow(side):
    code = f"""
import pickle, sys, tf_ctc_ops.{side}, tf_ctc_ops
decoder = tf_ctc_ops.numpy.Decoder(tf_ctc_ops.numpy.Vocabulary("ab", add_blank=True))
pickle.loads(pickle.dumps(decoder)), dir(tf_ctc_ops), tf_ctc_ops.sysconfig.get_build_info()
print({{"tensorflow", "keras"}} & set(sys.modules))
"""
    assert run_python(code) == "set()\n"


@pytest.mark.parametrize(
    "order",
    [
        "tf_ctc_ops, tensorflow, keras",
        "tf_ctc_ops, keras, tensorflow",
        "tensorflow, tf_ctc_ops, keras",
    ],
)
def test_stored_models_load_after_any_order_of_imports(order):
    code = f"import warnings; warnings.simplefilter('error', RuntimeWarning); import numpy, {order}"
    assert run_python(code + LOAD_BOTH, RELEASE).split() == 2 * ["b'cat'"]


@pytest.mark.needs("jax")
def test_keras_on_another_back_end_loads_tensorflow_only_for_our_classes():
    code = """
import os, sys
os.environ["KERAS_BACKEND"] = "jax"
import tf_ctc_ops.jax, keras
print("tensorflow" in sys.modules)
model = keras.saving.load_model(sys.argv[1] + "/trainer.keras")
print(type(model.layers[-1]) is tf_ctc_ops.keras.CTCLossLayer)
"""
    assert run_python(code, RELEASE).split() == ["False", "True"]


def test_keras_is_told_of_every_class():
    import keras

    assert list(_registration.KERAS_CLASSES) == tf_ctc_ops.keras.__all__
    for name in _registration.KERAS_CLASSES:
        real = getattr(tf_ctc_ops.keras, name)
        assert keras.saving.get_registered_object(f"tf_ctc_ops>{name}") is real
    assert type(_registration._keras_stand_in("CTCLoss")(blank_index=1)) is tf_ctc_ops.keras.CTCLoss


def test_another_tensorflow_still_imports_and_our_names_give_the_fix(package_copy):
    listed = {"2.19.1": "libtf_ctc_ops.so"}
    (package_copy / "tf_ctc_ops" / "op_libraries.json").write_text(json.dumps(listed))
    code = """
import warnings, tf_ctc_ops
with warnings.catch_warnings(record=True) as caught:
    import tensorflow
print(*[x.message for x in caught if "SavedModels" in str(x.message)])
try:
    tf_ctc_ops.ctc_loss
except ImportError as error:
    print(error)
"""
    output, (installed,) = run_python(code, cwd=package_copy), native.op_libraries()
    assert output.startswith("SavedModels with the ops of tf_ctc_ops will not load")
    assert output.count(f"built for TensorFlow 2.19, but TensorFlow {installed}") == 2
    assert "pip install --force-reinstall --no-deps" in output


def test_a_wheel_without_tensorflow_says_how_to_get_it():
    code = """
import sys
sys.modules["tensorflow"] = None
import tf_ctc_ops
from tf_ctc_ops._command import self_check
assert self_check.run()
for name in "Decoder", "keras":
    try:
        getattr(tf_ctc_ops, name)
    except ImportError as error:
        print(error)
"""
    decoder, keras = run_python(code).splitlines()[-2:]
    assert "pip install 'tensorflow==2." in decoder and "Use tf_ctc_ops.numpy.Decoder" in decoder
    assert "pip install 'tensorflow==2." in keras
