"""Training and evaluation of the stager."""
