"""What a method is, and the search that drives any method."""
