"""Models behind HTTP: reaching them, their wire formats, and telling their outages apart."""
