"""The game itself: its engine, its referee, and the replays that record it."""
