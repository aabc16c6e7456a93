"""Stand-ins for older TensorFlow interfaces."""

from tf_ctc_ops.compat import v1

__all__ = ["v1"]
