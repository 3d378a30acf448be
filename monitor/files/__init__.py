"""Reading and writing recordings and scoring files."""
