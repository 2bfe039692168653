"""Players that remember their game: in Python, behind HTTP, or as callers of tools."""
