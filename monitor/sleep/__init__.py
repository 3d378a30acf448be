"""Sleep stages, their statistics, and triggers."""
