"""The studies of the two papers, regenerated."""
