"""Which discrete variables act together, learned from single moves."""
