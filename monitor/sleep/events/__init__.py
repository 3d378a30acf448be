"""Causal detectors of spindles, slow waves, arousals and eye movements, and the slow wave's phase.

Each takes samples in µV, NaN where missing, and gives the same answers for any chunk sizes.
"""
