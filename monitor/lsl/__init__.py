"""Lab Streaming Layer: discovery, inlets and outlets."""
