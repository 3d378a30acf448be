"""Slower analyses of a night's history, for the window and the report."""
