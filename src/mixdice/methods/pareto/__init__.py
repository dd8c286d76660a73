"""The default for several objectives."""
