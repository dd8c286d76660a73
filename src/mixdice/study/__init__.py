"""What users call: ask and tell, the evaluation loop, and the result."""
