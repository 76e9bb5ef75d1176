"""Interference: which links can share a slot."""
