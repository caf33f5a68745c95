"""Time every estimator's interfaces beside scikit-learn's, on small and large inputs of every kind."""
