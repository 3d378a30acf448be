"""Streams, clocks, conditioning and signal quality."""
