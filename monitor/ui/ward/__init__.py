"""The ward: a tile for each bed."""
