"""What a player is shown, and how its answer is read."""
