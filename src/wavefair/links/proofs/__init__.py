"""What no schedule can exceed, and what is granted instead."""
