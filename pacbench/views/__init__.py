"""Ways to see a verified game. All draw on frames that the one engine makes by replaying it."""
