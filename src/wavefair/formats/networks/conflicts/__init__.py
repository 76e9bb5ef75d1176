"""Bare conflict graphs."""
