"""Submissions, their ranking, and the gate that admits them."""
