"""The Qt window, a module per panel."""
