"""The stacked signal traces."""
