"""Channel gains, and allocations."""
