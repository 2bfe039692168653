"""What every job shares: asking a player, keeping its answers, and checking its model."""
