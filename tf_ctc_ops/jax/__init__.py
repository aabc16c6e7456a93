"""The CTC loss for JAX. It uses nothing of TensorFlow."""

from tf_ctc_ops._base import versions as _versions
from tf_ctc_ops._base.public_names import publish as _publish

_versions.require("jax")

from tf_ctc_ops.jax._loss import ctc_loss  # noqa: E402

__all__ = ["ctc_loss"]

_publish(globals())
