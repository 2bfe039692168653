"""A run of many games: keeping them, and picking up where one stopped."""
