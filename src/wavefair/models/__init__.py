"""Graph neural networks and their shipped weights."""
