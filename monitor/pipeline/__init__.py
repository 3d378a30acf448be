"""Chunks in, results out, with no threads and no I/O."""
