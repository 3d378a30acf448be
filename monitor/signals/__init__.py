"""Channels, montages, conditioning and signal quality."""
