"""Schedules, TSCH cells, and the traces and demands that drive them."""
