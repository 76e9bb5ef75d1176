"""Comparisons, sweeps and the papers' studies."""
