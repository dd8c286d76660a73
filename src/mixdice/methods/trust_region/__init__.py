"""A local search on quadratic models of the value and of each bounded output."""
