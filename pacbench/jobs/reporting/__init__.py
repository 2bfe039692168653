"""Tables, figures and rows of data, from runs that have been stored."""
