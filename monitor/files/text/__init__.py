"""Recordings and tables in text."""
