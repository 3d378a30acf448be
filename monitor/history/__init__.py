"""The night so far, kept for the window and the report."""
