"""`suite`: a whole study from one file, with its report and its figures."""
