"""Repeating frames: their length, their links and their order."""
