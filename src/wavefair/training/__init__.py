"""Trainers: the only part that needs PyTorch."""
