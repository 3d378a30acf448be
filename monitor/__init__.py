"""Real-time Bayesian EEG monitor and sleep stager."""
