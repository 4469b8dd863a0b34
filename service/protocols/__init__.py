"""Wire formats. Each turns a body into rows for `score`, and its output into a body."""
