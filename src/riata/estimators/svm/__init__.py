"""The support vector machines that users call."""
