class Design:
    n_rows: int
    n_columns: int
