"""Local mode: links agree on a slot by messages to their rivals, with no coordinator."""
