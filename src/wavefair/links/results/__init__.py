"""The scorer, and the verdict on what it counts."""
