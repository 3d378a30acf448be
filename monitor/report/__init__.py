"""A night's report and result tables."""
