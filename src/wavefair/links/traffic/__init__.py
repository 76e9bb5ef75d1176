"""Traffic, and the routes that carry it."""
