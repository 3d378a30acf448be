"""Several beds: what each tells a ward, and the ward that listens."""
