"""`Decoder`: the beam search that returns text."""
