"""The aligner, and its romanisation."""
