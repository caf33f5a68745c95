"""Tasks, and the accuracy that an answer to each must reach."""
