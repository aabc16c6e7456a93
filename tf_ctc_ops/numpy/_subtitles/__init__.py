"""Timed words as subtitle files."""
