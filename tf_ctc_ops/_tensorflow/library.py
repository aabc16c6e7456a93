"""Loads the op library, after checking that it fits the installed TensorFlow."""

import importlib.metadata
import json
import shlex
import sys

import tensorflow as tf

from tf_ctc_ops._base import native


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _rebuild_command() -> str:
    """The pip command that builds again from wherever this copy came."""
    try:
        origin = importlib.metadata.distribution("tf-ctc-ops").read_text("direct_url.json")
    except importlib.metadata.PackageNotFoundError:
        origin = None
    record = json.loads(origin or "{}")
    if "vcs_info" in record:
        source = shlex.quote(f"{record['vcs_info']['vcs']}+{record['url']}")
    elif "dir_info" in record:
        editable = "--editable " if record["dir_info"].get("editable") else ""
        source = editable + shlex.quote(record["url"])
    else:
        source = "PATH_TO_A_TF_CTC_OPS_CHECKOUT"
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    return f"{pip} --force-reinstall --no-deps --no-cache-dir {source}"


def _check_version() -> None:
    built_for = _minor(native.build_info()["tensorflow_version"])
    if built_for != _minor(tf.__version__):
        raise ImportError(
            f"tf_ctc_ops was built for TensorFlow {built_for}, but TensorFlow {tf.__version__} "
            "is installed, and their C++ interfaces differ. Build it for this one with:\n"
            f"  {_rebuild_command()}\n"
            f"or go back with: pip install 'tensorflow=={built_for}.*'"
        )


_check_version()
ops = tf.load_op_library(str(native.FOLDER / "libtf_ctc_ops.so"))
