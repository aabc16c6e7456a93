"""The classes of `tf_ctc_ops.numpy` as TensorFlow modules, whose work runs in ops."""
