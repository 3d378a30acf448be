"""Joins a source, the pipeline and sinks."""
