"""The neighbour models that users call."""
