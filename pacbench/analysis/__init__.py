"""What is worked out from verified games."""
