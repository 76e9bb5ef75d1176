"""Power control and user selection."""
