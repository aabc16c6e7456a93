"""The CTC loss, its posteriors and its derivatives."""
