"""The judge of moves, and the statistics of verified games."""
