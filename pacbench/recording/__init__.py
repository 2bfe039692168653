"""A run of many games: playing them, keeping them, and picking up where one stopped."""
