"""How well the methods search. Each module is a command, built on `benchmarks.runner`."""
