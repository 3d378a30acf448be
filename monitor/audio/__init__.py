"""Sound output: files, the sound card, and the sound server."""
