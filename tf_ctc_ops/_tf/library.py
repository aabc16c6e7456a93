"""Loads the op library, after checking that it fits the installed TensorFlow."""

import ctypes
import importlib.metadata
import itertools
import json
import shlex
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_ctc_ops._base import native

FOLDER = Path(__file__).parents[1]
LIBRARY = FOLDER / "libtf_ctc_ops.so"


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


def _checked_build_info() -> dict[str, Any]:
    if not LIBRARY.exists():
        raise ImportError(
            f"{FOLDER} is the source of tf_ctc_ops, without its compiled library. Run "
            "tools/setup.sh to build it there, or `pip install .` and leave the checkout."
        )
    info = json.loads((FOLDER / "build_info.json").read_text())
    built_for = _minor(info["tensorflow_version"])
    if built_for != _minor(tf.__version__):
        raise ImportError(
            f"tf_ctc_ops was built for TensorFlow {built_for}, but TensorFlow {tf.__version__} "
            "is installed, and their C++ interfaces differ. Build it for this one with:\n"
            f"  {_rebuild_command()}\n"
            f"or go back with: pip install 'tensorflow=={built_for}.*'"
        )
    return info


BUILD_INFO = _checked_build_info()
ops = tf.load_op_library(str(LIBRARY))
hooks = ctypes.CDLL(str(LIBRARY))
hooks.TfCtcPrivateSimdTarget.restype = ctypes.c_char_p
hooks.TfCtcPrivateUseSimdTarget.restype = ctypes.c_bool


def simd_targets() -> list[str]:
    """The instruction sets that this CPU runs. The first is the default."""
    names = (hooks.TfCtcPrivateSimdTarget(ctypes.c_size_t(i)) for i in itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def use_simd_target(name: str) -> None:
    """Switches the ops and the PyTorch and JAX bindings over; for tests and benchmarks."""
    if not all(x.TfCtcPrivateUseSimdTarget(name.encode()) for x in (hooks, native.hooks())):
        raise ValueError(f"this CPU runs {', '.join(simd_targets())}, and not {name}")
