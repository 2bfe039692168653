"""What a run stores: replays, as docs/replays.md gives them, and submission.json."""
