"""Replay format 1, as docs/replays.md gives it."""
