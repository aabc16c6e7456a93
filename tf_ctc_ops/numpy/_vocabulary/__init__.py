"""`Vocabulary`, the conventions of token lists, and the files that hold them."""
