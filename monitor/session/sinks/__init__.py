"""Where results go: the recording, LSL, JSON and callbacks."""
