"""What is known to be impossible: `when` and `require`."""
