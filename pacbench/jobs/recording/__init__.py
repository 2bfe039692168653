"""Records a run of games, and resumes one that was stopped."""
