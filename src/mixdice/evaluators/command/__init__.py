"""An external program as an objective."""
