"""Tests against a live player what no replay can prove: who played, how fast, and how often."""
