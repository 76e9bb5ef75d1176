"""Networks of links."""
