"""Runs tests of tests/engine again, with TensorFlow's classes and ops in the place of NumPy's.

An op has its own reading of the arguments and its own results, and `Vocabulary.decode` is written
anew in stock ops. Each class here holds all the tests of one file.
"""

import importlib

import arpa_models
import pytest
import through_ops


@pytest.fixture(autouse=True)
def on_tensorflows_side(request, monkeypatch):
    monkeypatch.setitem(request.function.__globals__, "ctc", through_ops)
    monkeypatch.setattr(arpa_models, "ctc", through_ops)


def class_of(name):
    members = vars(importlib.import_module(f"engine.{name}"))
    tests = {key: staticmethod(x) for key, x in members.items() if key.startswith("test_")}
    return type(name, (), tests | {"pytestmark": members.get("pytestmark", [])})


TestSearch = class_of("decoder.test_text_search")
TestRealText = class_of("decoder.test_real_text")
TestPlainValues = class_of("decoder.test_plain_values")
TestFolders = class_of("decoder.test_folders")
TestAligner = class_of("aligner.test_aligner")
TestFind = class_of("aligner.test_find")
TestLanguageModel = class_of("lm.test_language_model")
TestEstimation = class_of("lm.test_estimation")
TestKenlmBinaries = class_of("lm.test_kenlm_binaries")
TestVocabulary = class_of("vocabulary.test_vocabulary")
TestConventions = class_of("vocabulary.test_conventions")
TestToolkitFiles = class_of("vocabulary.test_toolkit_files")
TestAgainstTransformers = class_of("vocabulary.test_against_transformers")
TestFiles = class_of("test_files")
