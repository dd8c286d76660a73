"""What mixdice and its tools cost in time and memory. Each module is a command."""
