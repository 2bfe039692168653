"""Pictures of a game: the maze's shapes, the sprites, and whole frames."""
