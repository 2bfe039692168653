"""Putting questions to a player: the one loop, and whether its answers match recorded ones."""
