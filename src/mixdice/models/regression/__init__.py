"""Models of an output."""
