"""`allocate` and its yardstick, each in one call."""
