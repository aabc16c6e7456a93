"""Runs the examples in the package's docstrings."""

import ast
import doctest
import importlib
from pathlib import Path

import tf_ctc_ops

PACKAGE = Path(tf_ctc_ops.__file__).parent
_WITH_EXAMPLES = sorted(x for x in PACKAGE.rglob("*.py") if ">>>" in x.read_text())
ON_THE_NUMPY_SIDE = [x for x in _WITH_EXAMPLES if x.is_relative_to(PACKAGE / "numpy")]
ELSEWHERE = [x for x in _WITH_EXAMPLES if x not in ON_THE_NUMPY_SIDE]


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def run_examples(path):
    """Returns how many of a file's examples failed, and how many were attempted.

    The docstrings come from the source. `doctest.testmod` would pass over public classes and
    functions, whose `__module__` is not the one that defines them.
    """
    names, runner = (
        vars(importlib.import_module(module_name(path))),
        doctest.DocTestRunner(verbose=False),
    )
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and (
            text := ast.get_docstring(node)
        ):
            place = getattr(node, "name", path.stem), str(path), node.body[0].lineno - 1
            runner.run(doctest.DocTestParser().get_doctest(text, names, *place))
    return runner.failures, runner.tries
