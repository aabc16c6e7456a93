"""Loads the op library that fits the installed TensorFlow, or says why there is none."""

import importlib.metadata
import importlib.util
import json
import shlex
import sys
from typing import Any

from tf_ctc_ops._base import native
from tf_ctc_ops._base.versions import major_and_minor
from tf_ctc_ops._registration import MissingTensorFlowError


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


def _load() -> Any:
    native.library()  # A checkout that has not been built gets its own message.
    files = {major_and_minor(version): name for version, name in native.op_libraries().items()}
    if not files:
        raise MissingTensorFlowError(
            "this needs TensorFlow, and this build of tf_ctc_ops has no ops for it. They are in "
            "the wheel for Linux on x86-64, and `pip install .` builds them on any Linux."
        )
    versions = [f"{major}.{minor}" for major, minor in sorted(files)]
    install_command = f"pip install 'tensorflow=={versions[-1]}.*'"
    if not importlib.util.find_spec("tensorflow"):
        raise MissingTensorFlowError(f"this needs TensorFlow, which `{install_command}` installs.")
    import tensorflow as tf

    if (name := files.get(major_and_minor(tf.__version__))) is None:
        raise ImportError(
            f"tf_ctc_ops was built for TensorFlow {', '.join(versions)}, but TensorFlow "
            f"{tf.__version__} is installed, and their C++ interfaces differ. Build it for this "
            f"one with:\n  {_rebuild_command()}\nor change over with: {install_command}"
        )
    try:
        return tf.load_op_library(str(native.FOLDER / name))
    except tf.errors.OpError as error:
        raise ImportError(
            f"the ops of tf_ctc_ops do not fit this build of TensorFlow {tf.__version__}: "
            f"{error.message}\nBuild them for it with:\n  {_rebuild_command()}"
        ) from None


ops = _load()
