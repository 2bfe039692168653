"""Plumbing that knows nothing of Pac-Man: text, options, files, the terminal and event loops."""
