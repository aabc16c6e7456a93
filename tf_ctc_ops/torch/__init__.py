"""The CTC loss and forced alignment for PyTorch. They use nothing of TensorFlow."""

from tf_ctc_ops._base import versions as _versions
from tf_ctc_ops._base.public_names import publish as _publish

_versions.require("torch")

from tf_ctc_ops.torch._forced_align import forced_align  # noqa: E402
from tf_ctc_ops.torch._from_features import ctc_loss_from_features  # noqa: E402
from tf_ctc_ops.torch._loss import ctc_loss  # noqa: E402

__all__ = ["ctc_loss", "ctc_loss_from_features", "forced_align"]

_publish(globals())
