"""What a player is shown. A question is a pure function of the game so far, and holds no seed."""
