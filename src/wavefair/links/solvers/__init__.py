"""One slot: by search, by messages, or exactly."""
