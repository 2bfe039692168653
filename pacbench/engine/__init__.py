"""The rules `classic-1`, as docs/rules.md gives them. Integers only: no I/O, clock or `random`."""
