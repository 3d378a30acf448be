"""Themes, widgets and formats that every page shares."""
