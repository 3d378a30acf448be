"""Sleep stages and their statistics."""
