"""The quiz: sets of solved positions, a player's answers to them, and their accuracy."""
