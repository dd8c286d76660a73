"""The optimizers that each track compares ours with."""
