"""What the TensorFlow side shares: checks, the op library, and TensorFlow's internals."""
