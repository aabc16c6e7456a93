"""Text decoding and alignment without a framework."""
