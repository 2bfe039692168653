"""Who answers the questions: built-in bots, Python functions and HTTP endpoints."""
