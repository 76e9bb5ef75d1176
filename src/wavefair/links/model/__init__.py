"""Networks, their minimums and their schedules."""
