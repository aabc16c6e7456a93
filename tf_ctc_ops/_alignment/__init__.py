"""Finding when each label or word of a known transcript is spoken."""
