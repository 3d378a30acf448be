"""Scoring files: a scorer's stages and events."""
