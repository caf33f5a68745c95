"""Fit and predict on Dask arrays and DataFrames, a block of rows at a time.

`aligned` cuts all arguments at the same rows and runs passes over them, `reading` checks a block,
and `folds` deals the rows out. `least_squares` and `newton` turn the passes into a `Training`, and
`predicting` makes a model's methods lazy. Dask is imported only once a collection has been given.
"""
