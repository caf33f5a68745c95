"""The linear and generalised linear models that users call, and their paths."""
