"""The slot loop and its policies."""
