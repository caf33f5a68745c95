"""Turn pandas, Polars and Arrow tables into matrices.

`sources` reads a library's columns, `values` judges what they hold, `levels` learns a `Layout` from a
training table, and `encoding` writes any table in that layout.
"""
