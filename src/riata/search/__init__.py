"""Search for the parameters of any function or estimator."""
