"""Puts time-stamped packets on a regular grid: gaps, drift and connections."""
