"""The experiments of the DICE paper and of the composition talk."""
