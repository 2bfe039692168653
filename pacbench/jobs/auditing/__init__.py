"""Asks a live player what no replay can prove: who played, how fast, and with how many tries."""
