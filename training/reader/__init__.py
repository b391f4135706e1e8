"""Trains the reader, which labels a sentence's words for the `parse` stage."""
