"""Headsets with no LSL sender of their own, which BrainFlow connects."""
