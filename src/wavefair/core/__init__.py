"""What both problems share."""
