"""Flows of packets, the routes that carry them and the queues that they wait in."""
