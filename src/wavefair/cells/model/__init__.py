"""Channels, and what a policy knows of them."""
