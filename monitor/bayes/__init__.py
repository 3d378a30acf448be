"""Bayesian models on arrays."""
