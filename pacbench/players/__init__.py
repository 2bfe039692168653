"""Who answers the questions: the one interface, and every kind of player behind it."""
