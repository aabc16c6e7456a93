"""Every example in the docstrings outside tf_ctc_ops.numpy is attempted, and is right."""

import docstrings
import pytest


@pytest.mark.parametrize("path", docstrings.ELSEWHERE, ids=docstrings.module_name)
def test_docstring_examples(path):
    assert docstrings.run_examples(path) == (0, path.read_text().count(">>>"))
