"""The mathematics: arrays in, arrays out. Nothing here imports the rest of mixdice."""
