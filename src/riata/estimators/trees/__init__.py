"""The decision trees that users call, and what their ensembles share with them."""
