"""Methods that move from one point."""
