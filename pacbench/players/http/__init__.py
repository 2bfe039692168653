"""Models behind HTTP. A question goes from `session` to `connection`, `sender` and `transport`."""
