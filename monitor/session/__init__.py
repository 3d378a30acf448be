"""Runs a night, live, played back or in a batch: a source, the pipeline and sinks."""
