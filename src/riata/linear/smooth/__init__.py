"""Logistic regression with a ridge penalty alone, on many coefficients.

No coefficient is ever held at zero there, so the descent's bookkeeping for each one buys nothing. Here all
classes and columns move together, by products of whole matrices.
"""
