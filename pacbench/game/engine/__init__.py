"""The rules, as docs/rules.md gives them. Integers only: no I/O, clock or `random`.

`i64` is a plain int to Python, and a machine integer to mypyc. No value comes near its limit.
"""
