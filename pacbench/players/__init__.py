"""Who answers the questions: the one interface, and the players that live in this process."""
